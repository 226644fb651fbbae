import type { PresetInfo, ServerInfo } from "@margent/chat/protocol";
import * as vscode from "vscode";

const STATE_KEY = "model";
const TITLE = "Set Up Margent";

interface Endpoint {
  provider: string;
  baseUrl: string;
  model: string;
}

type Item = vscode.QuickPickItem & { run?: () => Thenable<boolean> };

/** The guided choice of a default model. Its key lives in the system's secret store. */
export class SetUp {
  constructor(private readonly context: vscode.ExtensionContext) {}

  /** Variables for the server. They are set together, so a key never meets a URL from elsewhere. */
  async settings(): Promise<NodeJS.ProcessEnv> {
    const endpoint = this.endpoint;
    if (!endpoint) return {};
    return {
      AGENT_PROVIDER: endpoint.provider,
      AGENT_BASE_URL: endpoint.baseUrl,
      AGENT_MODEL: endpoint.model,
      AGENT_API_KEY: await this.context.secrets.get(secretName(endpoint)),
    };
  }

  /** Says whether the settings changed. */
  async run({ presets, configPath }: ServerInfo): Promise<boolean> {
    const items: Item[] = [
      ...presets.map((preset) => ({
        label: preset.label,
        run: () => this.choose(preset),
      })),
      { label: "", kind: vscode.QuickPickItemKind.Separator },
      { label: "$(play) Try the Demo", description: "offline, no key", run: () => startDemo() },
      {
        label: "$(go-to-file) Edit config.yaml",
        description: "shared with Neovim",
        run: () => edit(configPath),
      },
    ];
    if (this.endpoint) {
      const description = `${this.endpoint.model} and its key`;
      items.push({ label: "$(trash) Forget This Set-Up", description, run: () => this.store() });
    }
    const options = { title: TITLE, placeHolder: "Choose a provider", ignoreFocusOut: true };
    return (await (await vscode.window.showQuickPick(items, options))?.run?.()) ?? false;
  }

  private get endpoint(): Endpoint | undefined {
    return this.context.globalState.get(STATE_KEY);
  }

  private async choose(preset: PresetInfo): Promise<boolean> {
    const provider = preset.name;
    const baseUrl = await ask({
      prompt: "The endpoint's base URL",
      value: preset.baseUrl,
      validateInput: checkUrl,
    });
    if (baseUrl === undefined) return false;
    const model = await ask({
      prompt: "The model's name, as the provider spells it",
      value: preset.defaultModel,
      validateInput: (text) => (text.trim() === "" ? "Enter a model's name." : undefined),
    });
    if (model === undefined) return false;
    const endpoint = { provider, baseUrl, model };
    const stored = await this.context.secrets.get(secretName(endpoint));
    const variable = baseUrl === preset.baseUrl ? preset.keyVariable : undefined;
    const otherwise = variable === undefined ? "if it needs none" : `to use $${variable}`;
    const key = await ask({
      prompt: `The API key for ${new URL(baseUrl).host}. Leave it empty ${otherwise}.`,
      value: stored,
      password: true,
    });
    return key !== undefined && this.store(endpoint, key);
  }

  private async store(endpoint?: Endpoint, key?: string): Promise<boolean> {
    const { secrets, globalState } = this.context;
    if (this.endpoint) await secrets.delete(secretName(this.endpoint));
    if (endpoint && key) await secrets.store(secretName(endpoint), key);
    await globalState.update(STATE_KEY, endpoint);
    return true;
  }
}

function secretName({ provider, baseUrl }: Endpoint): string {
  return `key ${provider} ${baseUrl}`;
}

async function ask(options: vscode.InputBoxOptions): Promise<string | undefined> {
  return (await vscode.window.showInputBox({ title: TITLE, ignoreFocusOut: true, ...options }))?.trim();
}

function checkUrl(text: string): string | undefined {
  const valid = /^https?:\/\//.test(text.trim()) && URL.canParse(text);
  return valid ? undefined : "Enter a URL that starts with http:// or https://.";
}

async function startDemo(): Promise<boolean> {
  await vscode.commands.executeCommand("margent.demo");
  return false;
}

async function edit(path: string): Promise<boolean> {
  const uri = vscode.Uri.file(path);
  await vscode.workspace.fs
    .stat(uri)
    .then(undefined, () => vscode.workspace.fs.writeFile(uri, new Uint8Array()));
  await vscode.window.showTextDocument(uri);
  return false;
}
