local M = {}

---@class margent.Options
---@field cmd? string[] The server's whole command line, such as `{ "margent", "lsp" }`.
---@field side? "left"|"right"
---@field width? number Columns, or a fraction of the screen when below 1.
---@field review? margent.ReviewView How a review opens.
---@field code_action? boolean Offer "Fix with Margent" among the code actions.
---@field keys? table<string, string|false> A key for each action in |margent-keys|; `false` maps none.

---@class margent.Config: margent.Options
---@field side "left"|"right"
---@field width number
---@field review margent.ReviewView
---@field code_action boolean
---@field keys table<string, string|false>

---@type margent.Config
local defaults = {
  side = "right",
  width = 0.4,
  review = "split",
  code_action = true,
  keys = {
    help = "g?",

    send = "<CR>",
    send_insert = "<C-s>",
    older = "<Up>",
    newer = "<Down>",
    paste_image = "<C-v>",
    detach = "gd",

    answer = "<C-g>",
    cancel = "<C-c>",
    action = "go",
    next_mode = "<S-Tab>",
    model = "gm",
    close = "q",
    open = "<CR>",
    jump = "gf",
    next_message = "]]",
    previous_message = "[[",

    next_hunk = "]c",
    previous_hunk = "[c",
    accept = "ga",
    reject = "gr",
    accept_rest = "gA",
    reject_rest = "gR",
    reject_why = "gx",
    refuse_why = "gX",
    comment = "gm",
    undo_decision = "U",
    next_file = "]f",
    previous_file = "[f",
    accept_all = "ZA",
    reject_all = "ZX",
    switch_view = "gs",
  },
}

---@type table<string, fun(value: any): string?> Each gives what it expected, if the value is not that.
local checks = {
  cmd = function(cmd)
    local valid = vim.islist(cmd)
      and #cmd > 0
      and vim.iter(cmd):all(function(word)
        return type(word) == "string"
      end)
    return not valid and 'a list such as { "margent", "lsp" }' or nil
  end,
  side = function(side)
    return side ~= "left" and side ~= "right" and '"left" or "right"' or nil
  end,
  width = function(width)
    return (type(width) ~= "number" or width <= 0) and "a positive number" or nil
  end,
  review = function(view)
    return view ~= "split" and view ~= "inline" and '"split" or "inline"' or nil
  end,
  code_action = function(value)
    return type(value) ~= "boolean" and "true or false" or nil
  end,
  keys = function(keys)
    if type(keys) ~= "table" then
      return "a table"
    end
    for action, key in pairs(keys) do
      if defaults.keys[action] == nil then
        return ("actions from :help margent-keys, not %s"):format(action)
      elseif key ~= false and (type(key) ~= "string" or key == "") then
        return ("a key or false for %s"):format(action)
      end
    end
  end,
}

---@type margent.Options
local from_setup = {}

---The options in force. A bad option is left out, and named among the problems.
---@return margent.Config config
---@return string[] problems
function M.get()
  local config, problems = defaults, {}
  for _, options in ipairs({ vim.g.margent or {}, from_setup }) do
    if type(options) ~= "table" then
      table.insert(problems, "The options must be a table.")
      options = {}
    end
    for name, value in pairs(options) do
      local expected = checks[name] and checks[name](value)
      if not checks[name] then
        table.insert(problems, ("There is no option `%s`. See :help margent-options."):format(name))
      elseif expected then
        table.insert(problems, ("The option `%s` takes %s."):format(name, expected))
      else
        config = vim.tbl_deep_extend("force", config, { [name] = value })
      end
    end
  end
  return config, problems
end

---@param options margent.Options
function M.set(options)
  from_setup = options
end

return M
