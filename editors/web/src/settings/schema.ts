// The part of JSON Schema that the server uses, reduced to what a form needs to know.

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  type?: string | string[];
  description?: string;
  default?: Json;
  writeOnly?: boolean;
  minimum?: number;
  maximum?: number;
  const?: Json;
  enum?: Json[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
}

export interface Option {
  value: Json;
  label: string;
}

export type Shape =
  | { kind: "text" | "integer" | "number" | "json" }
  | { kind: "choice"; options: Option[] }
  | { kind: "list" | "map"; item: Schema }
  | { kind: "record"; schema: Schema };

const SWITCH: Option[] = [
  { value: true, label: "Yes" },
  { value: false, label: "No" },
];

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The server's stand-in for a secret. Sent back as it is, it keeps the secret. */
export function isHidden(value: Json | undefined): boolean {
  return isObject(value) && "$hidden" in value;
}

export function same(a: Json | undefined, b: Json | undefined): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

/** Puts each `$ref`'s definition in its place. No setting holds its own kind, so this ends. */
export function inlined({ $defs = {}, ...schema }: Schema): Schema {
  const expand = (part: Schema): Schema => JSON.parse(JSON.stringify(part), replace) as Schema;
  const replace = (_key: string, part: Schema | null): Schema | null =>
    part?.$ref ? { ...expand($defs[part.$ref.replace("#/$defs/", "")] ?? {}), ...part } : part;
  return expand(schema);
}

export function isNullable(schema: Schema): boolean {
  return alternatives(schema).some(({ type }) => type === "null");
}

/** What the schema cannot describe, and a value that does not fit it, are edited as JSON. */
export function shapeOf(schema: Schema, value: Json | undefined): Shape {
  const shape = declaredShape(schema);
  return value === undefined || value === null || fits(shape, value) ? shape : { kind: "json" };
}

function alternatives(schema: Schema): Schema[] {
  const union = schema.anyOf ?? schema.oneOf;
  if (union) return union.flatMap(alternatives);
  if (schema.enum) return schema.enum.map((value) => (value === null ? { type: "null" } : { const: value }));
  return [schema.type].flat().map((type) => ({ ...schema, type }));
}

function declaredShape(schema: Schema): Shape {
  const all = alternatives(schema).filter(({ type }) => type !== "null");
  const options = all.flatMap(({ const: value, description }) =>
    typeof value === "string" ? [{ value, label: description ? `${value}: ${description}` : value }] : [],
  );
  if (options.length === all.length) return { kind: "choice", options };
  const [only] = all;
  if (!only || all.length > 1) return { kind: "json" };
  switch (only.type) {
    case "string":
      return { kind: "text" };
    case "integer":
    case "number":
      return { kind: only.type };
    case "boolean":
      return { kind: "choice", options: SWITCH };
    case "array":
      return { kind: "list", item: only.items ?? {} };
    case "object":
      if (only.properties) return { kind: "record", schema: only };
      if (typeof only.additionalProperties === "object")
        return { kind: "map", item: only.additionalProperties };
  }
  return { kind: "json" };
}

function fits(shape: Shape, value: Json): boolean {
  switch (shape.kind) {
    case "text":
      return typeof value === "string";
    case "integer":
    case "number":
      return typeof value === "number";
    case "choice":
      return shape.options.some((option) => option.value === value);
    case "list":
      return Array.isArray(value);
    case "map":
    case "record":
      return isObject(value);
    case "json":
      return true;
  }
}

const WORDS = new Map(
  Object.entries({ api: "API", url: "URL", id: "ID", ids: "IDs", mcp: "MCP", oauth: "OAuth", ms: "(ms)" }),
);

/** `base_url` and `baseUrl` read "Base URL". */
export function labelOf(key: string): string {
  const words = key.split(/_|(?=[A-Z])/).map((word) => WORDS.get(word.toLowerCase()) ?? word.toLowerCase());
  return words.join(" ").replace(/^./, (first) => first.toUpperCase());
}
