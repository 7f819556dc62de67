import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { signal } from "@preact/signals";
import {
  ClientMessageSchema,
  type Description,
  type Reply,
  type RequestSchema,
  type ServerMessage,
  ServerMessageSchema,
} from "@schema/service";
import { encodeTokenProtocol, loadToken } from "./token";

type OutgoingMessage = MessageInitShape<typeof ClientMessageSchema>["kind"];
type RequestPayload = MessageInitShape<typeof RequestSchema>["kind"];
type OneofValue<Union, Name> = Union extends { case: Name; value: infer Value } ? Value : never;
type ReplyKind = Exclude<Reply["kind"]["case"], "error" | undefined>;
type MessageKind = Exclude<ServerMessage["kind"]["case"], undefined>;

interface PendingRequest {
  payload: RequestPayload;
  handleReply(reply: Reply["kind"]): void;
  reject(error: Error): void;
}

const initialRetryMs = 250;
const maxRetryMs = 2000;
/** WebSocket pings are not visible to scripts, so the page sends a keepalive request after this idle time. */
const idleTimeoutMs = 15000;

/** The stream to the server. Reconnects automatically, and then resends every pending request. */
class Connection {
  readonly state = signal<"connecting" | "open" | "lost" | "rejected">("connecting");
  /** Replaced by a new object on every connection. */
  readonly description = signal<Description | undefined>(undefined);
  private readonly token = loadToken();
  private readonly pendingRequests = new Map<number, PendingRequest>();
  private readonly messageEvents = new EventTarget();
  private socket?: WebSocket;
  private lastRequestId = 0;
  private retryMs = initialRetryMs;
  private idleTimer?: number;

  open(): void {
    if (!this.token) {
      this.state.value = "rejected";
      return;
    }
    const url = new URL("ws", location.href.replace(/^http/, "ws"));
    const socket = new WebSocket(url, ["gheart.v1", encodeTokenProtocol(this.token)]);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) =>
      this.dispatchMessage(fromBinary(ServerMessageSchema, new Uint8Array(data)));
    socket.onclose = () => this.handleConnectionError();
    this.socket = socket;
    this.resetIdleTimeout();
  }

  on<Name extends MessageKind>(
    name: Name,
    handler: (value: OneofValue<ServerMessage["kind"], Name>) => void,
  ): void {
    this.messageEvents.addEventListener(name, (event) => handler((event as CustomEvent).detail));
  }

  /** Does nothing unless the state is "open". */
  send(kind: OutgoingMessage): void {
    if (this.state.peek() !== "open") return;
    this.socket?.send(toBinary(ClientMessageSchema, create(ClientMessageSchema, { kind })));
  }

  /** Rejects with the server's error message if the request fails. */
  sendRequest<Name extends ReplyKind>(
    payload: RequestPayload,
    expectedKind: Name,
  ): Promise<OneofValue<Reply["kind"], Name>> {
    if (this.state.peek() !== "open")
      return Promise.reject(new Error("The server is out of reach. Try again once it is back."));
    return new Promise((resolve, reject) => {
      const handleReply = (reply: Reply["kind"]) => {
        if (reply.case === expectedKind) resolve(reply.value as OneofValue<Reply["kind"], Name>);
        else
          reject(new Error(reply.case === "error" ? reply.value.message : "The server's answer is unclear."));
      };
      this.pendingRequests.set(++this.lastRequestId, { payload, handleReply, reject });
      this.send({ case: "request", value: { id: this.lastRequestId, kind: payload } });
    });
  }

  private dispatchMessage({ kind }: ServerMessage): void {
    this.resetIdleTimeout();
    if (kind.case === "reply") {
      this.pendingRequests.get(kind.value.id)?.handleReply(kind.value.kind);
      this.pendingRequests.delete(kind.value.id);
    } else if (kind.case === "description") {
      this.handleDescription(kind.value);
    } else if (kind.case) {
      this.messageEvents.dispatchEvent(new CustomEvent(kind.case, { detail: kind.value }));
    }
  }

  private handleDescription(description: Description): void {
    // A restarted server has lost its record of executed commands, so resending could repeat one.
    if (description.instance !== this.description.peek()?.instance) {
      for (const { reject } of this.pendingRequests.values())
        reject(new Error("The server restarted. Try that again."));
      this.pendingRequests.clear();
    }
    const requestsToResend = [...this.pendingRequests];
    this.retryMs = initialRetryMs;
    this.state.value = "open";
    this.description.value = description;
    for (const [id, { payload }] of requestsToResend)
      this.send({ case: "request", value: { id, kind: payload } });
  }

  private resetIdleTimeout(): void {
    window.clearTimeout(this.idleTimer);
    this.idleTimer = window.setTimeout(() => {
      this.send({ case: "request", value: { kind: { case: "describe", value: {} } } });
      this.idleTimer = window.setTimeout(() => this.handleConnectionError(), idleTimeoutMs);
    }, idleTimeoutMs);
  }

  private async handleConnectionError(): Promise<void> {
    window.clearTimeout(this.idleTimer);
    if (this.socket) Object.assign(this.socket, { onmessage: null, onclose: null }).close();
    this.state.value = "lost";
    // Browsers hide a failed handshake's status, so use HTTP to distinguish an invalid token from an outage.
    const fetchOptions = {
      headers: { Authorization: `Bearer ${this.token}` },
      signal: AbortSignal.timeout(5000),
    };
    const response = await fetch("api/server", fetchOptions).catch(() => undefined);
    if (response?.status === 401 || response?.status === 429) {
      this.state.value = "rejected";
      return;
    }
    setTimeout(() => this.open(), this.retryMs);
    this.retryMs = Math.min(2 * this.retryMs, maxRetryMs);
  }
}

export const server = new Connection();
