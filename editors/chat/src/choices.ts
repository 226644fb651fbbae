// What the pickers list. It has no DOM, so a host can show the same in pickers of its own.

import type { Effort, Mode, ModelList, SessionInfo, Status } from "./protocol";

export interface Choice<Value> {
  value: Value;
  label: string;
  description?: string;
  current?: boolean;
}

export const MODES: Record<Mode, { label: string; description: string; icon: string }> = {
  ask: { label: "Ask", description: "Every edit and command asks", icon: "shield" },
  plan: { label: "Plan", description: "Read only: investigates and proposes", icon: "checklist" },
  edits: { label: "Edits", description: "Edits pass, commands ask", icon: "edit" },
  sandbox: { label: "Sandbox", description: "Edits and confined commands pass", icon: "package" },
  off: { label: "Off", description: "Edits and commands pass unasked", icon: "warning" },
};

const EFFORTS: Effort[] = ["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"];

export function modeChoices(status?: Status): Choice<Mode>[] {
  return (Object.keys(MODES) as Mode[]).map((value) => {
    const { label, description } = MODES[value];
    return { value, label, description, current: value === status?.mode };
  });
}

export function effortChoices(status?: Status): Choice<Effort>[] {
  return EFFORTS.map((value) => ({ value, label: value, current: value === (status?.effort ?? "default") }));
}

export function modelChoices({ models }: ModelList): Choice<string>[] {
  return models.map(({ name, provider, current }) => ({
    value: name,
    label: name,
    description: provider,
    current,
  }));
}

export function sessionChoices(sessions: SessionInfo[], currentId?: string): Choice<string>[] {
  return sessions.map(({ sessionId, title, updatedAt }) => ({
    value: sessionId,
    label: title,
    description: age(updatedAt),
    current: sessionId === currentId,
  }));
}

function age(time: number): string {
  const minutes = Math.floor((Date.now() - time) / 60_000);
  const format = new Intl.RelativeTimeFormat("en", { style: "narrow" });
  if (minutes < 1) return "now";
  if (minutes < 60) return format.format(-minutes, "minute");
  if (minutes < 24 * 60) return format.format(-Math.floor(minutes / 60), "hour");
  return format.format(-Math.floor(minutes / (24 * 60)), "day");
}
