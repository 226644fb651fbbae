---@meta
-- Generated from server/protocol by `make generate`. Do not edit.

---A next step to offer on one key or button.
---@class margent.Action
---@field label string
---@field prompt string # The text to send as a prompt.

---One answer. Send its `decision` and `option` back in `agent/confirm`.
---@class margent.Answer
---@field label string
---@field key string # A letter or digit that no other answer has, for clients that answer by key. Never `f`.
---@field decision margent.Decision
---@field option? string

---A selection, piped input or image. It is never parsed. Give `text` or `data`.
---@class margent.Attachment
---@field path? string # The file that it came from.
---@field startLine? integer # A selection's first line, from 1.
---@field endLine? integer # A selection's last line.
---@field text? string
---@field data? string # A PNG, JPEG, GIF or WebP image in base64.

---A change to one file. Its texts have LF line endings and no BOM.
---@class margent.Change
---@field path string # Relative to the workspace when inside it, else absolute.
---@field op margent.ChangeOp
---@field from? string # Where a moved file is now.
---@field before string # The file's text, with the hunks accepted so far.
---@field after string # The draft: the proposal without the hunks rejected so far, with the user's edits.
---@field hunks margent.Hunk[] # The undecided hunks.
---@field words margent.Words[] # The words that differ within those hunks, in order, where lines are alike enough for that to help.
---@field revision integer
---@field accepted integer # How many hunks, or parts of one, were accepted.
---@field rejected integer

---@alias margent.ChangeOp "create"|"modify"|"delete"|"move"

---One finding about the set-up.
---@class margent.Check
---@field name string
---@field level margent.Level
---@field message string # The finding, and what to do about a bad one.

---The `initializationOptions` of `initialize`.
---@class margent.ClientOptions
---@field save? boolean # The client answers `agent/save`.
---@field lfOnly? boolean # Only LF ends a line in this client's positions; a lone CR is an ordinary character.
---@field language? boolean # The client answers `agent/diagnostics` and `agent/navigate`, so the model gets those tools.

---@class margent.CompleteParams
---@field text string # The input up to the cursor.

---@class margent.Completion
---@field text string
---@field argument? string # What a command takes after its name, if anything.
---@field detail? string

---@class margent.Completions
---@field prefix string # The end of the text, which an item replaces.
---@field items margent.Completion[] # Filtered, best first.

---@class margent.ConfigureParams
---@field sessionId string
---@field model? string
---@field mode? margent.Mode
---@field effort? margent.Effort

---@class margent.ConfirmParams
---@field id string
---@field decision margent.Decision # For an edit, `deny` writes nothing, whatever was accepted before.
---@field option? string
---@field hunks? integer[] # The undecided hunks to accept, by index from 0.
---@field content? string # The final text. With neither this nor `hunks`, the draft is taken as it stands.
---@field feedback? string # The user's reason, which the model hears.

---@class margent.Cursor
---@field path string # Absolute, or relative to the workspace.
---@field line integer # From 1.
---@field selection? margent.Selection

---@alias margent.Decision "allow"|"always"|"deny"

---@class margent.Delta
---@field text string

---@class margent.Diagnostic
---@field uri string
---@field line integer # From 0.
---@field level margent.Level
---@field message string
---@field source? string # The server or linter.

---@class margent.Diagnostics
---@field served margent.Served[] # Those of `uris` that a language server looks at.
---@field diagnostics margent.Diagnostic[] # The errors and warnings in every file, watched or not.

---@class margent.DiagnosticsParams
---@field uris string[] # Files to watch. The client has its language servers look at those that are not open, and keeps them in step with the disk, without showing them or syncing them to Margent.

---@class margent.DirtyParams
---@field uri string
---@field dirty boolean

---How hard the model reasons.
---@alias margent.Effort "none"|"minimal"|"low"|"medium"|"high"|"xhigh"|"max"|"default"

---No fields.
---@class margent.Empty

---@class margent.Failure
---@field message string # The cause and what to do, in plain text.

---@class margent.Final
---@field reason margent.FinalReason

---@alias margent.FinalReason "done"|"cancelled"|"error"|"max_rounds"

---@class margent.HistoryParams
---@field sessionId string
---@field before integer

---Lines count from 0. A side with no lines starts at the line that follows the gap.
---@class margent.Hunk
---@field beforeStart integer
---@field beforeLines integer
---@field afterStart integer
---@field afterLines integer

---@class margent.Inputs
---@field inputs string[] # Newest first.

---@alias margent.Level "info"|"warning"|"error"

---Replaces lines `start` up to but not including `end`, from 0.
---@class margent.LineEdit
---@field start integer
---@field end integer
---@field text string # Whole lines with their LFs; only a text's last line can lack one.

---@class margent.Lines
---@field path string # Absolute, or relative to the workspace.
---@field startLine integer # From 1.
---@field endLine integer # The last one.

---@class margent.ListSessionsParams
---@field query? string # Only sessions whose title or messages hold this text, in any case.
---@field limit? integer # 100 by default.

---A place to jump to.
---@class margent.Location
---@field path string # Relative to the workspace when inside it, else absolute.
---@field line integer # From 1.

---What the agent may do without asking.
---@alias margent.Mode "ask"|"plan"|"edits"|"sandbox"|"off"

---@class margent.ModelInfo
---@field name string # What `agent/configure` takes.
---@field provider string
---@field current boolean

---@class margent.ModelList
---@field models margent.ModelInfo[]
---@field warning? string # Why the provider's own list is missing.

---@class margent.MovedParams
---@field uri string
---@field newUri? string # Absent when the file was deleted.

---@class margent.NavigateParams
---@field action margent.Navigation
---@field uri? string
---@field line? integer # From 0.
---@field prefix? string # The line's text before the position, to be measured in the language server's units.
---@field name? string

---@class margent.Navigated
---@field result? any # The result as LSP defines it for that request. Absent when there is none.
---@field encoding? string # What its positions count: `utf-8`, `utf-16` (the default) or `utf-32`.

---@alias margent.Navigation "definition"|"references"|"hover"|"symbols"|"rename"

---@class margent.Notice
---@field level margent.Level
---@field message string # Plain text, which may have several lines.
---@field action? margent.Action

---A session, ready to draw.
---@class margent.Opened
---@field sessionId string
---@field events margent.SessionEvent[]
---@field before? integer # Pass this to `agent/history`. Absent when nothing is earlier.
---@field seq integer # The last live event that `events` and `status` cover.
---@field status margent.Status

---@class margent.Page
---@field events margent.SessionEvent[]
---@field before? integer # Absent when nothing is earlier.

---A provider that `AGENT_PROVIDER` can name.
---@class margent.PresetInfo
---@field name string
---@field label string
---@field baseUrl string
---@field keyVariable? string # Absent when it needs no key.
---@field defaultModel? string

---@class margent.Preview
---@field id string
---@field summary string # The item's one line, in plain text.
---@field diff string # The last 60 lines of a unified diff.

---@class margent.PromptParams
---@field sessionId string
---@field text string # What the user typed, and nothing else: the server reads commands and mentions in it.
---@field attachments? margent.Attachment[]
---@field cursor? margent.Cursor # Where the user is in the editor.
---@field edit? margent.Lines # Makes this an inline edit of these lines: `text` says what to change, the model is asked once, and its change is reviewed in every mode. It is refused during a turn.

---@class margent.Question
---@field id string # The same when the question is offered again after a crash.
---@field kind margent.QuestionKind
---@field itemId? string # The item of the tool call that asks, if one does. A sub-agent's is in no transcript.
---@field summary string # One line of plain text.
---@field detail? string # Plain text to show in full before the user answers: the command, or a warning.
---@field options margent.Answer[] # The answers to offer, in order. None is a default. A denial may also carry feedback.
---@field change? margent.Change
---@field inline? boolean # It comes from an inline edit, so the user expects it in the file's own window.

---@alias margent.QuestionKind "edit"|"command"|"tool"|"trust"|"choice"|"continue"

---@class margent.ReadSettingsParams
---@field file margent.SettingsFile

---@class margent.Resolved
---@field id string
---@field decision? margent.Decision # Absent when the question was withdrawn.

---@class margent.ResumeParams
---@field sessionId? string # An id or a unique prefix of one; the newest session by default.

---@alias margent.ReviewAction "accept"|"reject"|"accept_rest"|"reject_rest"|"comment"|"undo"

---@class margent.ReviewAllParams
---@field ids string[] # The edit questions that the user can see. Send edited drafts with `agent/review` first.
---@field accept boolean # Accept what is undecided in each, or else reject it.

---With neither `draft` nor `action` this only reads the review, at any revision.
---@class margent.ReviewParams
---@field id string
---@field revision integer
---@field draft? string # The draft's text, if the user edited it. It is taken before the action.
---@field action? margent.ReviewAction
---@field side? margent.Side # Which text `line` counts in; `after` by default.
---@field line? integer # The cursor's line, or a selection's first, from 0.
---@field lastLine? integer # A selection's last line. Without it the whole hunk is decided.
---@field comment? string # The user's reason for this step, which the model hears.

---@class margent.ReviewState
---@field change margent.Change
---@field beforeEdits margent.LineEdit[] # What this step did to `change.before`, last first, so that each applies as it stands.
---@field afterEdits margent.LineEdit[] # What this step's action did to the draft, last first.
---@field done boolean # The step answered the question: it was `accept_rest` or `reject_rest`, or decided the last hunk of an unedited proposal.

---@class margent.ReviewedAll
---@field left string[] # Still open: a change with a warning is only ever made by itself.

---@class margent.SaveParams
---@field uri string
---@field version integer

---@class margent.Saved
---@field saved boolean
---@field text? string # The buffer's text after formatters ran.
---@field reason? string # Why it was not saved.

---@class margent.Selection
---@field startLine integer # From 1.
---@field endLine integer
---@field text string # The server keeps the first 2 KiB, so a client need send little more.

---@class margent.Served
---@field uri string
---@field reports integer # Rises each time that a server reports on the file, even with nothing. 0 until it has.

---@class margent.ServerInfo
---@field version string
---@field workspace string # The workspace's real path.
---@field configPath string # Where the user's `config.yaml` is, or would be.
---@field model? string # The default model. Absent when none is configured.
---@field checks margent.Check[]
---@field presets margent.PresetInfo[]

---Events with the same `itemId` draw one item of the transcript; an unknown id starts a new one.
---@class margent.SessionEvent
---@field sessionId string
---@field seq integer # Rises by one with each live event of the session in this server; 0 in a replay.
---@field itemId? string
---@field type "user_message"|"text_delta"|"reasoning_delta"|"tool_use_start"|"tool_use_delta"|"change_preview"|"tool_use_end"|"tool_output"|"tool_result"|"confirm_request"|"confirm_resolved"|"message_end"|"item_removed"|"notice"|"error"|"status"|"session_changed"|"exit"|"final"
---@field data any # Its class follows from `type`.

---@class margent.SessionInfo
---@field sessionId string
---@field title string
---@field updatedAt integer # Milliseconds since 1970.

---@class margent.SessionList
---@field sessions margent.SessionInfo[]

---@class margent.SessionRef
---@field sessionId string

---@alias margent.SettingsFile "config"|"mcp"

---@alias margent.Side "before"|"after"

---What a status line shows.
---@class margent.Status
---@field title? string # Absent before the first message.
---@field model? string # Absent when no model is configured.
---@field mode margent.Mode
---@field effort? margent.Effort
---@field activity? string # What the running turn is doing, in a word or two. Absent when idle.
---@field usage margent.Usage # The session's totals.
---@field contextTokens integer
---@field contextWindow integer
---@field usageSummary string # Context used, tokens, cache hits and cost as one line. Empty before the first reply.
---@field tasks margent.Task[] # The list that the model keeps of its work.

---@class margent.StoredSettings
---@field path string
---@field revision string
---@field schema any # The file's JSON Schema.
---@field value? any # The file as JSON, with `{"$hidden": POINTER}` for each string that may be secret. Absent when it cannot be parsed.
---@field problem? string # Why Margent cannot load it as it stands.

---@class margent.Task
---@field text string # One line of plain text.
---@field status margent.TaskStatus

---@alias margent.TaskStatus "pending"|"active"|"done"

---@class margent.ToolDelta
---@field id string
---@field name string
---@field text string

---@class margent.ToolResult
---@field id string
---@field name string
---@field summary string # The item's one line, in plain text.
---@field status margent.ToolStatus
---@field isError boolean # The status is not `ok`.
---@field output string # What the model was told, in plain text.
---@field diff? string # A unified diff of what was applied. Show it in place of `output`.
---@field location? margent.Location

---@alias margent.ToolStatus "ok"|"error"|"cancelled"|"refused"

---@class margent.ToolUse
---@field id string
---@field name string
---@field summary string # The item's one line, in plain text.
---@field input? any # The arguments, once complete and valid JSON.

---@class margent.Unqueued
---@field text? string # Absent when nothing was queued.
---@field attachments? margent.Attachment[]

---@class margent.Usage
---@field inputTokens integer # The whole prompt, cached parts included.
---@field outputTokens integer
---@field cacheReadTokens integer
---@field cacheWriteTokens integer
---@field cost? number # In US dollars, where a price is known.

---@class margent.UserMessage
---@field text string
---@field attachments string[] # A label for each attachment.
---@field queued boolean

---Part of one line.
---@class margent.Words
---@field side margent.Side
---@field line integer # From 0.
---@field start integer # In UTF-8 bytes from the start of the line.
---@field end integer

---@class margent.WriteSettingsParams
---@field file margent.SettingsFile
---@field revision string
---@field value any # The whole file. A hidden string that is sent back as it came is kept.
