import type postgres from 'postgres';
import type { Database } from '../db/database.js';
import type { Log } from '../errors/log.js';

const RECONNECT_MS = 1000;

/**
 * A connection that listens on some channels until it is closed. The driver reconnects one that is cut. This replaces
 * one that has gone silent or leads to a standby, where the driver would stay.
 */
export class Listener {
  readonly #db: Database;
  readonly #log: Log;
  readonly #channels: Record<string, (payload: string) => void>;
  readonly #onListening: () => void;
  #client: postgres.Sql | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** `onListening` is called each time that it starts to listen, since what was sent in between is lost. */
  constructor(db: Database, log: Log, channels: Record<string, (payload: string) => void>, onListening: () => void) {
    this.#db = db;
    this.#log = log;
    this.#channels = channels;
    this.#onListening = onListening;
    db.reconnectListeners.add(this.#connect);
    this.#connect();
  }

  readonly #connect = (): void => {
    this.#disconnect();
    const client = this.#db.openClient(1);
    this.#client = client;
    const onListening = (): void => {
      this.#cancelReconnect();
      this.#onListening();
    };
    const onError = (): void => {
      if (client === this.#client) this.#timer ??= setTimeout(this.#connect, RECONNECT_MS);
    };
    for (const [channel, onPayload] of Object.entries(this.#channels)) {
      client.listen(channel, onPayload, onListening, onError).catch((error) => {
        if (client === this.#client)
          this.#log.error('could not listen for new jobs, so workers only poll for now', error);
        onError();
      });
    }
  };

  #cancelReconnect(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #disconnect(): void {
    const client = this.#client;
    this.#client = undefined;
    this.#cancelReconnect();
    void client?.end({ timeout: 0 });
  }

  close(): void {
    this.#db.reconnectListeners.delete(this.#connect);
    this.#disconnect();
  }
}
