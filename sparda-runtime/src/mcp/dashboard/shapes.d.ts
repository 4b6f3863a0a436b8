// What the app sends the page. `data.rs` makes it, and has made every string in it inert.

/** `GET ui/board`: all that the page shows, apart from reviews. */
interface Board {
  app: string;
  /** It tells one process from another. */
  startedAt: number;
  /** Only with Redis. */
  replicas?: number;
  tools: Tool[];
  stats: Record<string, Figures>;
  purity: Record<string, { class: string }>;
  quarantine: Record<string, Quarantine>;
  timeline: Figures[];
  recycling: Recycling;
  scripts: Figures & { offered: boolean };
  circuits: Circuit[];
  /** Absent if there is a `writesProblem`. */
  writes?: LiveWrite[];
  writesProblem?: string;
  writesOn: boolean;
  events: Happening[];
  /** The number of the last event. */
  seq: number;
  warnings: string[];
  upstreams?: Record<string, { error: string | null }>;
}

interface Tool {
  name: string;
  route: string | null;
  writes: boolean;
  /** Why, if it is. */
  disabled: string | null;
}

interface Figures {
  calls: number;
  errors: number;
  refused?: number;
  previews?: number;
  servedFromMemory: number;
  avgMs: number;
  maxMs: number;
  answeredAt?: number;
  failedAt?: number;
}

interface Quarantine {
  reason: string;
  retryInMs: number;
  scope: string;
  callers?: string[];
}

interface Recycling {
  /** `reason` says why it is off, and `limit` why some callers get nothing from it. */
  flywheel: { active: boolean; reason?: string; limit: string | null };
  suggestions: Record<string, unknown>;
}

interface Circuit {
  name: string;
  steps: string[];
}

/** An event. The browser has taken that name. */
interface Happening {
  seq: number;
  ts: number;
  source: "invoke" | "confirm" | "immune" | "script";
  tool: string;
  status: number;
  message: string;
  caller?: string;
  diagnosis?: { advice: string; by: string };
  write?: WriteLabel & { step: number | null };
}

type State = "asked" | "waiting" | "approved" | "running" | End;
/** Only the page calls a write `lost`. */
type End = "done" | "failed" | "stale" | "refused" | "stopped" | "expired" | "unknown" | "lost";
type Risk = "low" | "medium" | "high" | "critical";
type Action = "delete" | "run" | "edit" | "create";

/** What a person knows a write by. */
interface WriteLabel {
  id: string;
  state: State;
  /** The method and the path of one step. */
  request: string;
  principal: string;
  steps: number | null;
  /** The caller's. */
  name?: string;
  record?: string;
  actions?: Partial<Record<Action, number>>;
}

/** A write that has not ended. */
interface LiveWrite extends WriteLabel {
  tool: string;
  caller: string;
  risk: Risk;
  /** Whether the agent has confirmed it, and so waits for a person. */
  isAsked: boolean;
  clientDeclined: boolean;
  requestedAt: number;
  expiresInMs: number;
  /** How many steps of a running plan have succeeded. */
  succeeded: number | null;
  /** The first few fields that its first step sets, with the start of each value. */
  sets: [string, string][];
  notes: string[];
}

/** `GET ui/reviews/ID`, which `sparda_core::review` describes. */
interface Review {
  caller: { site: string };
  risk: Risk;
  reasons: string[];
  tools: Record<string, string>;
  steps: Step[];
}

interface Step {
  tool: string;
  action: Action;
  risk: Risk;
  record: string | null;
  changes: Change[];
  references: { argument: string; step: number; field: string }[];
  notes: string[];
  request: StepRequest;
}

/** Its values are JSON text. */
interface Change {
  field: string;
  old: string | null;
  new: string | null;
}

interface StepRequest {
  method: string;
  path: string;
  headers?: Record<string, string>;
  body: string | null;
}
