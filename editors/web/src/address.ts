// What a page's URL holds: the server's token, and the session on show.

const query = (): URLSearchParams => new URLSearchParams(location.search);

export const token = query().get("token") ?? "";

export function sessionInAddress(): string | undefined {
  return query().get("session") ?? undefined;
}

export function addressOf(path: string, session?: string): string {
  return `${path}?${new URLSearchParams(session === undefined ? { token } : { token, session }).toString()}`;
}
