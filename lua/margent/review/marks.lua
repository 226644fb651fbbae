-- What a review draws on its buffers: signs on the hunks, and in the inline view the whole difference.
local api = vim.api
local namespace = api.nvim_create_namespace("margent.hunks")

local M = {}

---Above syntax, and under the user's own search and selection.
local PRIORITY = vim.hl.priorities.user

---Neovim's diff may group lines differently from the server's, so signs show what a key would decide.
---@param texts margent.Texts
---@param hunks margent.Hunk[]
---@param side margent.Side
local function draw_signs(texts, hunks, side)
  for _, hunk in ipairs(hunks) do
    local first, last = texts:rows(hunk, side)
    local sign = hunk[side .. "Lines"] > 0 and "▌" or first < hunk[side .. "Start"] and "▁" or "▔"
    local mark = { end_row = last, sign_text = sign, sign_hl_group = "MargentHunk" }
    api.nvim_buf_set_extmark(texts[side], namespace, first, 0, mark)
  end
end

---@param line string
---@param words margent.Words[]
---@param padding margent.Chunk
---@return [string, string|string[]][]
local function removed_line(line, words, padding)
  local chunks, column = {}, 0
  for _, word in ipairs(words) do
    table.insert(chunks, { line:sub(column + 1, word.start), "MargentRemovedLine" })
    table.insert(
      chunks,
      { line:sub(word.start + 1, word["end"]), { "MargentRemoved", "MargentRemovedWord" } }
    )
    column = word["end"]
  end
  return vim.list_extend(chunks, { { line:sub(column + 1), "MargentRemovedLine" }, padding })
end

---@param texts margent.Texts
---@param state margent.Change
local function draw_difference(texts, state)
  local buf, removed_words = texts.after, {}
  local count = api.nvim_buf_line_count(buf)
  for _, word in ipairs(state.words) do
    if word.side == "before" then
      removed_words[word.line] = removed_words[word.line] or {}
      table.insert(removed_words[word.line], word)
    elseif word.line < count then
      local mark =
        { end_col = word["end"], hl_group = "MargentAddedWord", priority = PRIORITY + 1, strict = false }
      api.nvim_buf_set_extmark(buf, namespace, word.line, word.start, mark)
    end
  end

  local padding = { (" "):rep(vim.o.columns), "MargentRemovedLine" }
  for _, hunk in ipairs(state.hunks) do
    local first, last = texts:rows(hunk, "after")
    local removed =
      api.nvim_buf_get_lines(texts.before, hunk.beforeStart, hunk.beforeStart + hunk.beforeLines, false)
    for index, line in ipairs(removed) do
      removed[index] = removed_line(line, removed_words[hunk.beforeStart + index - 1] or {}, padding) --[[@as any]]
    end
    api.nvim_buf_set_extmark(buf, namespace, first, 0, {
      virt_lines = removed,
      virt_lines_above = hunk.afterStart < count,
      virt_lines_overflow = "scroll",
      end_row = hunk.afterLines > 0 and last + 1 or nil,
      hl_group = hunk.afterLines > 0 and "MargentAddedLine" or nil,
      hl_eol = true,
      priority = PRIORITY,
      strict = false,
    })
  end
end

---@param texts margent.Texts
---@param state margent.Change
---@param view margent.ReviewView
function M.draw(texts, state, view)
  api.nvim_buf_clear_namespace(texts.before, namespace, 0, -1)
  api.nvim_buf_clear_namespace(texts.after, namespace, 0, -1)
  draw_signs(texts, state.hunks, "after")
  if view == "split" then
    draw_signs(texts, state.hunks, "before")
  else
    draw_difference(texts, state)
  end
end

return M
