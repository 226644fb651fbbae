// Generated from server/protocol by `make generate`. Do not edit.

/** A next step to offer on one key or button. */
export type Action = {
  label: string;
  /** The text to send as a prompt. */
  prompt: string;
};

/** One answer. Send its `decision` and `option` back in `agent/confirm`. */
export type Answer = {
  label: string;
  /** A letter or digit that no other answer has, for clients that answer by key. Never `f`. */
  key: string;
  decision: Decision;
  option?: string;
};

/** A selection, piped input or image. It is never parsed. Give `text` or `data`. */
export type Attachment = {
  /** The file that it came from. */
  path?: string;
  /** A selection's first line, from 1. */
  startLine?: number;
  /** A selection's last line. */
  endLine?: number;
  text?: string;
  /** A PNG, JPEG, GIF or WebP image in base64. */
  data?: string;
};

/** A change to one file. Its texts have LF line endings and no BOM. */
export type Change = {
  /** Relative to the workspace when inside it, else absolute. */
  path: string;
  op: ChangeOp;
  /** Where a moved file is now. */
  from?: string;
  /** The file's text, with the hunks accepted so far. */
  before: string;
  /** The draft: the proposal without the hunks rejected so far, with the user's edits. */
  after: string;
  /** The undecided hunks. */
  hunks: Hunk[];
  /** The words that differ within those hunks, in order, where lines are alike enough for that to help. */
  words: Words[];
  revision: number;
  /** How many hunks, or parts of one, were accepted. */
  accepted: number;
  rejected: number;
};

export type ChangeOp = "create" | "modify" | "delete" | "move";

/** One finding about the set-up. */
export type Check = {
  name: string;
  level: Level;
  /** The finding, and what to do about a bad one. */
  message: string;
};

/** The `initializationOptions` of `initialize`. */
export type ClientOptions = {
  /** The client answers `agent/save`. */
  save?: boolean;
  /** Only LF ends a line in this client's positions; a lone CR is an ordinary character. */
  lfOnly?: boolean;
  /** The client answers `agent/diagnostics` and `agent/navigate`, so the model gets those tools. */
  language?: boolean;
};

export type CompleteParams = {
  /** The input up to the cursor. */
  text: string;
};

export type Completion = {
  text: string;
  /** What a command takes after its name, if anything. */
  argument?: string;
  detail?: string;
};

export type Completions = {
  /** The end of the text, which an item replaces. */
  prefix: string;
  /** Filtered, best first. */
  items: Completion[];
};

export type ConfigureParams = {
  sessionId: string;
  model?: string;
  mode?: Mode;
  effort?: Effort;
};

export type ConfirmParams = {
  id: string;
  /** For an edit, `deny` writes nothing, whatever was accepted before. */
  decision: Decision;
  option?: string;
  /** The undecided hunks to accept, by index from 0. */
  hunks?: number[];
  /** The final text. With neither this nor `hunks`, the draft is taken as it stands. */
  content?: string;
  /** The user's reason, which the model hears. */
  feedback?: string;
};

export type Cursor = {
  /** Absolute, or relative to the workspace. */
  path: string;
  /** From 1. */
  line: number;
  selection?: Selection;
};

export type Decision = "allow" | "always" | "deny";

export type Delta = {
  text: string;
};

export type Diagnostic = {
  uri: string;
  /** From 0. */
  line: number;
  level: Level;
  message: string;
  /** The server or linter. */
  source?: string;
};

export type Diagnostics = {
  /** Those of `uris` that a language server looks at. */
  served: Served[];
  /** The errors and warnings in every file, watched or not. */
  diagnostics: Diagnostic[];
};

export type DiagnosticsParams = {
  /** Files to watch. The client has its language servers look at those that are not open, and keeps them in step with the disk, without showing them or syncing them to Margent. */
  uris: string[];
};

export type DirtyParams = {
  uri: string;
  dirty: boolean;
};

/** How hard the model reasons. */
export type Effort = "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max" | "default";

/** No fields. */
export type Empty = Record<string, never>;

export type Failure = {
  /** The cause and what to do, in plain text. */
  message: string;
};

export type Final = {
  reason: FinalReason;
};

export type FinalReason = "done" | "cancelled" | "error" | "max_rounds";

export type HistoryParams = {
  sessionId: string;
  before: number;
};

/** Lines count from 0. A side with no lines starts at the line that follows the gap. */
export type Hunk = {
  beforeStart: number;
  beforeLines: number;
  afterStart: number;
  afterLines: number;
};

export type Inputs = {
  /** Newest first. */
  inputs: string[];
};

export type Level = "info" | "warning" | "error";

/** Replaces lines `start` up to but not including `end`, from 0. */
export type LineEdit = {
  start: number;
  end: number;
  /** Whole lines with their LFs; only a text's last line can lack one. */
  text: string;
};

export type Lines = {
  /** Absolute, or relative to the workspace. */
  path: string;
  /** From 1. */
  startLine: number;
  /** The last one. */
  endLine: number;
};

export type ListSessionsParams = {
  /** Only sessions whose title or messages hold this text, in any case. */
  query?: string;
  /** 100 by default. */
  limit?: number;
};

/** A place to jump to. */
export type Location = {
  /** Relative to the workspace when inside it, else absolute. */
  path: string;
  /** From 1. */
  line: number;
};

/** What the agent may do without asking. */
export type Mode = "ask" | "plan" | "edits" | "sandbox" | "off";

export type ModelInfo = {
  /** What `agent/configure` takes. */
  name: string;
  provider: string;
  current: boolean;
};

export type ModelList = {
  models: ModelInfo[];
  /** Why the provider's own list is missing. */
  warning?: string;
};

export type MovedParams = {
  uri: string;
  /** Absent when the file was deleted. */
  newUri?: string;
};

export type NavigateParams = {
  action: Navigation;
  uri?: string;
  /** From 0. */
  line?: number;
  /** The line's text before the position, to be measured in the language server's units. */
  prefix?: string;
  name?: string;
};

export type Navigated = {
  /** The result as LSP defines it for that request. Absent when there is none. */
  result?: unknown;
  /** What its positions count: `utf-8`, `utf-16` (the default) or `utf-32`. */
  encoding?: string;
};

export type Navigation = "definition" | "references" | "hover" | "symbols" | "rename";

export type Notice = {
  level: Level;
  /** Plain text, which may have several lines. */
  message: string;
  action?: Action;
};

/** A session, ready to draw. */
export type Opened = {
  sessionId: string;
  events: SessionEvent[];
  /** Pass this to `agent/history`. Absent when nothing is earlier. */
  before?: number;
  /** The last live event that `events` and `status` cover. */
  seq: number;
  status: Status;
};

export type Page = {
  events: SessionEvent[];
  /** Absent when nothing is earlier. */
  before?: number;
};

/** A provider that `AGENT_PROVIDER` can name. */
export type PresetInfo = {
  name: string;
  label: string;
  baseUrl: string;
  /** Absent when it needs no key. */
  keyVariable?: string;
  defaultModel?: string;
};

export type Preview = {
  id: string;
  /** The item's one line, in plain text. */
  summary: string;
  /** The last 60 lines of a unified diff. */
  diff: string;
};

export type PromptParams = {
  sessionId: string;
  /** What the user typed, and nothing else: the server reads commands and mentions in it. */
  text: string;
  attachments?: Attachment[];
  /** Where the user is in the editor. */
  cursor?: Cursor;
  /** Makes this an inline edit of these lines: `text` says what to change, the model is asked once, and its change is reviewed in every mode. It is refused during a turn. */
  edit?: Lines;
};

export type Question = {
  /** The same when the question is offered again after a crash. */
  id: string;
  kind: QuestionKind;
  /** The item of the tool call that asks, if one does. A sub-agent's is in no transcript. */
  itemId?: string;
  /** One line of plain text. */
  summary: string;
  /** Plain text to show in full before the user answers: the command, or a warning. */
  detail?: string;
  /** The answers to offer, in order. None is a default. A denial may also carry feedback. */
  options: Answer[];
  change?: Change;
  /** It comes from an inline edit, so the user expects it in the file's own window. */
  inline?: boolean;
};

export type QuestionKind = "edit" | "command" | "tool" | "trust" | "choice" | "continue";

export type ReadSettingsParams = {
  file: SettingsFile;
};

export type Resolved = {
  id: string;
  /** Absent when the question was withdrawn. */
  decision?: Decision;
};

export type ResumeParams = {
  /** An id or a unique prefix of one; the newest session by default. */
  sessionId?: string;
};

export type ReviewAction = "accept" | "reject" | "accept_rest" | "reject_rest" | "comment" | "undo";

export type ReviewAllParams = {
  /** The edit questions that the user can see. Send edited drafts with `agent/review` first. */
  ids: string[];
  /** Accept what is undecided in each, or else reject it. */
  accept: boolean;
};

/** With neither `draft` nor `action` this only reads the review, at any revision. */
export type ReviewParams = {
  id: string;
  revision: number;
  /** The draft's text, if the user edited it. It is taken before the action. */
  draft?: string;
  action?: ReviewAction;
  /** Which text `line` counts in; `after` by default. */
  side?: Side;
  /** The cursor's line, or a selection's first, from 0. */
  line?: number;
  /** A selection's last line. Without it the whole hunk is decided. */
  lastLine?: number;
  /** The user's reason for this step, which the model hears. */
  comment?: string;
};

export type ReviewState = {
  change: Change;
  /** What this step did to `change.before`, last first, so that each applies as it stands. */
  beforeEdits: LineEdit[];
  /** What this step's action did to the draft, last first. */
  afterEdits: LineEdit[];
  /** The step answered the question: it was `accept_rest` or `reject_rest`, or decided the last hunk of an unedited proposal. */
  done: boolean;
};

export type ReviewedAll = {
  /** Still open: a change with a warning is only ever made by itself. */
  left: string[];
};

export type SaveParams = {
  uri: string;
  version: number;
};

export type Saved = {
  saved: boolean;
  /** The buffer's text after formatters ran. */
  text?: string;
  /** Why it was not saved. */
  reason?: string;
};

export type Selection = {
  /** From 1. */
  startLine: number;
  endLine: number;
  /** The server keeps the first 2 KiB, so a client need send little more. */
  text: string;
};

export type Served = {
  uri: string;
  /** Rises each time that a server reports on the file, even with nothing. 0 until it has. */
  reports: number;
};

export type ServerInfo = {
  version: string;
  /** The workspace's real path. */
  workspace: string;
  /** Where the user's `config.yaml` is, or would be. */
  configPath: string;
  /** The default model. Absent when none is configured. */
  model?: string;
  checks: Check[];
  presets: PresetInfo[];
};

/** Events with the same `itemId` draw one item of the transcript; an unknown id starts a new one. */
export type SessionEvent = AgentEvent & {
  sessionId: string;
  /** Rises by one with each live event of the session in this server; 0 in a replay. */
  seq: number;
  itemId?: string;
};

export type SessionInfo = {
  sessionId: string;
  title: string;
  /** Milliseconds since 1970. */
  updatedAt: number;
};

export type SessionList = {
  sessions: SessionInfo[];
};

export type SessionRef = {
  sessionId: string;
};

export type SettingsFile = "config" | "mcp";

export type Side = "before" | "after";

/** What a status line shows. */
export type Status = {
  /** Absent before the first message. */
  title?: string;
  /** Absent when no model is configured. */
  model?: string;
  mode: Mode;
  effort?: Effort;
  /** What the running turn is doing, in a word or two. Absent when idle. */
  activity?: string;
  /** The session's totals. */
  usage: Usage;
  contextTokens: number;
  contextWindow: number;
  /** Context used, tokens, cache hits and cost as one line. Empty before the first reply. */
  usageSummary: string;
  /** The list that the model keeps of its work. */
  tasks: Task[];
};

export type StoredSettings = {
  path: string;
  revision: string;
  /** The file's JSON Schema. */
  schema: unknown;
  /** The file as JSON, with `{"$hidden": POINTER}` for each string that may be secret. Absent when it cannot be parsed. */
  value?: unknown;
  /** Why Margent cannot load it as it stands. */
  problem?: string;
};

export type Task = {
  /** One line of plain text. */
  text: string;
  status: TaskStatus;
};

export type TaskStatus = "pending" | "active" | "done";

export type ToolDelta = {
  id: string;
  name: string;
  text: string;
};

export type ToolResult = {
  id: string;
  name: string;
  /** The item's one line, in plain text. */
  summary: string;
  status: ToolStatus;
  /** The status is not `ok`. */
  isError: boolean;
  /** What the model was told, in plain text. */
  output: string;
  /** A unified diff of what was applied. Show it in place of `output`. */
  diff?: string;
  location?: Location;
};

export type ToolStatus = "ok" | "error" | "cancelled" | "refused";

export type ToolUse = {
  id: string;
  name: string;
  /** The item's one line, in plain text. */
  summary: string;
  /** The arguments, once complete and valid JSON. */
  input?: unknown;
};

export type Unqueued = {
  /** Absent when nothing was queued. */
  text?: string;
  attachments?: Attachment[];
};

export type Usage = {
  /** The whole prompt, cached parts included. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** In US dollars, where a price is known. */
  cost?: number;
};

export type UserMessage = {
  text: string;
  /** A label for each attachment. */
  attachments: string[];
  queued: boolean;
};

/** Part of one line. */
export type Words = {
  side: Side;
  /** From 0. */
  line: number;
  /** In UTF-8 bytes from the start of the line. */
  start: number;
  end: number;
};

export type WriteSettingsParams = {
  file: SettingsFile;
  revision: string;
  /** The whole file. A hidden string that is sent back as it came is kept. */
  value: unknown;
};

export type AgentEvent =
  /** The user's message. A queued one is later removed, and sent again once the model has it. */
  | { type: "user_message"; data: UserMessage }
  /** Markdown to append. Neighbours are joined: about 30 events a second, the first at once. */
  | { type: "text_delta"; data: Delta }
  /** The model's reasoning, to append and show folded. */
  | { type: "reasoning_delta"; data: Delta }
  /** The model began a tool call. */
  | { type: "tool_use_start"; data: ToolUse }
  /** More of a call's arguments arrived. */
  | { type: "tool_use_delta"; data: ToolDelta }
  /** The change that a call is still writing, to show under its line. Each replaces the last, and `tool_use_end` ends them. */
  | { type: "change_preview"; data: Preview }
  /** The call's arguments are complete. */
  | { type: "tool_use_end"; data: ToolUse }
  /** Live output to append, until `tool_result` replaces it. */
  | { type: "tool_output"; data: ToolDelta }
  /** The call ended. */
  | { type: "tool_result"; data: ToolResult }
  /** A question opened. Several can be open at once. It has no `itemId`. */
  | { type: "confirm_request"; data: Question }
  /** A question closed, by an answer from any client or a cancel. */
  | { type: "confirm_resolved"; data: Resolved }
  /** One reply of the model ended, with what it used. */
  | { type: "message_end"; data: Usage }
  /** Remove the item: a retry took it back, or it left the queue. */
  | { type: "item_removed"; data: Empty }
  /** A word from Margent itself. */
  | { type: "notice"; data: Notice }
  /** Something failed. */
  | { type: "error"; data: Failure }
  /** The status line changed. */
  | { type: "status"; data: Status }
  /** Draw this session afresh with `agent/resumeSession`. It may be the same one. */
  | { type: "session_changed"; data: SessionRef }
  /** The user typed `/exit`: close the chat. */
  | { type: "exit"; data: Empty }
  /** The turn ended. */
  | { type: "final"; data: Final };

export type Requests = {
  /** Starts a session. Nothing is stored until its first message. */
  "agent/newSession": { params: Empty; result: Opened };
  /** Lists this workspace's sessions, newest first. */
  "agent/listSessions": { params: ListSessionsParams; result: SessionList };
  /** Gives the latest page of a transcript, what a running turn has shown so far, then any open question. Hold events that arrive meanwhile, and drop those whose `seq` the result covers. */
  "agent/resumeSession": { params: ResumeParams; result: Opened };
  /** Gives an earlier page of a transcript. */
  "agent/history": { params: HistoryParams; result: Page };
  /** Deletes a session that is not running. */
  "agent/deleteSession": { params: SessionRef; result: Empty };
  /** Starts a turn and returns at once; the turn ends in exactly one `final` event. During a turn the message is queued for the model's next step instead. */
  "agent/prompt": { params: PromptParams; result: Empty };
  /** Takes back the last queued message, if the model has not had it yet. */
  "agent/unqueue": { params: SessionRef; result: Unqueued };
  /** Answers a question. The first answer wins; a later one is ignored. */
  "agent/confirm": { params: ConfirmParams; result: Empty };
  /** Takes one step of a review. A stale revision is refused with error -32801. */
  "agent/review": { params: ReviewParams; result: ReviewState };
  /** Finishes several reviews at once, as `accept_rest` or `reject_rest` would each. */
  "agent/reviewAll": { params: ReviewAllParams; result: ReviewedAll };
  /** Stops the running turn, in a stream, a command or a question. */
  "agent/cancel": { params: SessionRef; result: Empty };
  /** Changes a session's model, mode or reasoning effort, during a turn too. */
  "agent/configure": { params: ConfigureParams; result: Status };
  /** Lists the configured models, then those that the session's provider offers. */
  "agent/listModels": { params: SessionRef; result: ModelList };
  /** Completes the `/command` or `@mention` that ends the text. */
  "agent/complete": { params: CompleteParams; result: Completions };
  /** Gives what the user recently typed in this workspace. */
  "agent/inputHistory": { params: Empty; result: Inputs };
  /** Describes the server and its set-up, without using the network. */
  "agent/info": { params: Empty; result: ServerInfo };
  /** Gives one of the user's settings files, without its secrets. */
  "agent/readSettings": { params: ReadSettingsParams; result: StoredSettings };
  /** Checks a new value for it and saves that, keeping its comments. An error starts with the field at fault. A file that has changed since `revision` is refused with error -32801. */
  "agent/writeSettings": { params: WriteSettingsParams; result: StoredSettings };
};
