import { effortChoices, modeChoices, modelChoices, sessionChoices } from "./choices";
import { Composer } from "./composer";
import { h } from "./dom";
import { fileLinks } from "./markdown";
import { matching, Picker, type PickerOptions } from "./picker";
import type { Attachment, Change, ConfigureParams, Opened, SessionEvent, Status } from "./protocol";
import { Questions } from "./questions";
import { Session } from "./session";
import { Tasks } from "./tasks";
import { Toolbar } from "./toolbar";
import { Transcript } from "./transcript";
import { messageOf, type Banner, type Host, type Transport } from "./transport";
import { drawBanner, drawWelcome } from "./welcome";

/** The chat view. Its public methods are for the host's commands. */
export class Chat {
  private readonly session: Session;
  private readonly transcript: Transcript;
  private readonly questions: Questions;
  private readonly tasks = new Tasks();
  private readonly toolbar: Toolbar;
  private readonly composer: Composer;
  private readonly banner = h("div", { class: "banner", role: "status" });
  private readonly welcome = h("div", { class: "welcome" });
  private readonly announcer = h("div", { class: "unseen", role: "status" });
  private status?: Status;

  constructor(
    private readonly root: HTMLElement,
    private readonly transport: Transport,
    private readonly host: Host,
  ) {
    fileLinks.enabled = host.openFile !== undefined;
    this.session = new Session(transport, host, {
      opened: (opened) => this.opened(opened),
      event: (event) => this.receive(event),
      failed: (error) => {
        this.toolbar.showActivity(undefined);
        this.failed(error);
      },
    });
    this.transcript = new Transcript(host, {
      prompt: (text) => this.prompt(text),
      takeBack: () => void this.attempt((sessionId) => this.takeBack(sessionId)),
      history: (before) =>
        this.attempt((sessionId) => transport.request("agent/history", { sessionId, before })),
    });
    this.questions = new Questions(transport, host, {
      failed: (error) => this.failed(error),
      returnFocus: () => this.focus(),
    });
    this.toolbar = new Toolbar({
      pickMode: () => this.pickMode(),
      pickModel: () => this.pickModel(),
      pickEffort: () => this.pickEffort(),
      stop: () => {
        this.focus();
        void this.attempt((sessionId) => transport.request("agent/cancel", { sessionId }));
      },
      send: () => void this.composer.submit(),
    });
    this.composer = new Composer(transport, host, this.toolbar.element, {
      send: (text, attachments) => this.send(text, attachments),
      focusQuestion: () => this.questions.focus(),
      failed: (error) => this.failed(error),
    });
    root.classList.add("chat");
    this.transcript.element.append(this.welcome);
    root.append(this.banner, this.transcript.element, this.tasks.element, this.questions.element);
    root.append(this.composer.element, this.toolbar.statusLine, this.announcer);
    this.session.restore();
  }

  focus(): void {
    this.composer.focus();
  }

  newSession(): void {
    this.session.start();
  }

  resume(sessionId: string): void {
    this.session.resume(sessionId);
  }

  /** Sends a prompt and leaves the draft alone. */
  prompt(text: string): void {
    void this.attempt(() => this.send(text, []));
  }

  attach(attachment: Attachment): void {
    this.composer.attach(attachment);
  }

  /** Shows how far a review in the host's diff editor has come. */
  showChange(questionId: string, change: Change): void {
    this.questions.showChange(questionId, change);
  }

  /** Follows the host's diff editor to another change of a batch. */
  selectChange(questionId: string): void {
    this.questions.select(questionId);
  }

  showBanner(banner?: Banner): void {
    this.banner.replaceChildren(...(banner ? [drawBanner(banner)] : []));
  }

  showSessions(): void {
    this.pick({
      title: "Sessions",
      atTop: true,
      search: async (query) => {
        const { sessions } = await this.transport.request("agent/listSessions", {
          query: query || undefined,
        });
        return { choices: sessionChoices(sessions, await this.session.id()) };
      },
      pick: (sessionId) => this.resume(sessionId),
      remove: async (sessionId) => {
        await this.transport.request("agent/deleteSession", { sessionId });
        if (sessionId === (await this.session.id())) this.newSession();
      },
    });
  }

  private pickModel(): void {
    const models = this.session
      .id()
      .then((sessionId) => this.transport.request("agent/listModels", { sessionId }));
    this.pick({
      title: "Models",
      search: async (query) => {
        const list = await models;
        return { choices: matching(modelChoices(list), query), note: list.warning };
      },
      pick: (model) => this.configure({ model }),
    });
  }

  private pickMode(): void {
    this.pick({
      title: "Modes",
      search: (query) => ({ choices: matching(modeChoices(this.status), query) }),
      pick: (mode) => this.configure({ mode }),
    });
  }

  private pickEffort(): void {
    this.pick({
      title: "Reasoning efforts",
      search: (query) => ({ choices: matching(effortChoices(this.status), query) }),
      pick: (effort) => this.configure({ effort }),
    });
  }

  private pick<Value>(options: PickerOptions<Value>): void {
    const pick = (value: Value): void => {
      options.pick(value);
      this.focus();
    };
    new Picker({ ...options, pick }).open(this.root);
  }

  private configure(change: Omit<ConfigureParams, "sessionId">): void {
    void this.attempt(async (sessionId) => {
      this.showStatus(await this.transport.request("agent/configure", { sessionId, ...change }));
    });
  }

  private async send(text: string, attachments: Attachment[]): Promise<void> {
    this.transcript.follow();
    await this.transport.request("agent/prompt", { sessionId: await this.session.id(), text, attachments });
  }

  private async takeBack(sessionId: string): Promise<void> {
    const { text, attachments } = await this.transport.request("agent/unqueue", { sessionId });
    if (text !== undefined) this.composer.giveBack(text, attachments ?? []);
    this.focus();
  }

  /** Runs something on the open session, and shows its failure in the transcript. */
  private async attempt<T>(run: (sessionId: string) => Promise<T>): Promise<T | undefined> {
    try {
      return await run(await this.session.id());
    } catch (error) {
      this.failed(error);
      return undefined;
    }
  }

  private failed(error: unknown): void {
    const message = messageOf(error);
    if (!this.banner.textContent.includes(message)) this.transcript.add({ type: "error", data: { message } });
    this.welcome.hidden = true;
    this.announce(message);
  }

  private opened(opened: Opened): void {
    this.transcript.reset(opened);
    this.questions.reset(
      opened.events.flatMap((event) => (event.type === "confirm_request" ? [event.data] : [])),
    );
    this.showStatus(opened.status);
  }

  private receive(event: SessionEvent): void {
    switch (event.type) {
      case "status":
        this.showStatus(event.data);
        break;
      case "confirm_request":
        this.questions.show(event.data);
        this.showActivity();
        this.announce(`Margent asks: ${event.data.summary}`);
        break;
      case "confirm_resolved":
        this.questions.resolve(event.data.id);
        this.showActivity();
        break;
      case "exit":
        this.host.close();
        break;
      case "final":
        if (event.data.reason === "cancelled") {
          // Or a reply that was cut short would look finished.
          this.transcript.add({ type: "notice", data: { level: "info", message: "Cancelled." } });
        }
        if (event.data.reason !== "error") this.announce("Margent has finished.");
        break;
      default:
        if (event.type === "error" || event.type === "notice") this.announce(event.data.message);
        this.transcript.add(event);
        this.welcome.hidden = !this.transcript.isEmpty;
    }
  }

  private showStatus(status: Status): void {
    if (!this.status || status.model !== this.status.model) {
      this.welcome.replaceChildren(
        ...drawWelcome(status.model === undefined ? this.host.setUpActions : undefined),
      );
    }
    this.status = status;
    this.welcome.hidden = !this.transcript.isEmpty;
    this.toolbar.show(status);
    this.tasks.show(status.tasks);
    this.composer.setBusy(status.activity !== undefined);
    this.showActivity();
  }

  private showActivity(): void {
    const { title, activity } = this.status ?? {};
    this.host.showActivity?.({ title, waiting: this.questions.count, busy: activity !== undefined });
  }

  private announce(text: string): void {
    this.announcer.replaceChildren(h("span", {}, text));
  }
}
