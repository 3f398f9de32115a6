import { connect as connectTcp, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';

/** Every plain socket reads into this, which saves an allocation and a stream for each read. */
const READ_BUFFER = Buffer.allocUnsafeSlow(64 * 1024);

export interface ConnectionListener {
  /** The bytes are valid only during the call. */
  onData(chunk: Buffer): void;
  /** `error` is null if the peer closed in good order. */
  onClose(error: Error | null): void;
}

/** A socket that tells one listener at a time what happens to it. Bytes that nobody expects close it. */
export class Connection {
  readonly socket: Socket;
  readonly address: string;
  listener: ConnectionListener | null = null;

  private constructor(address: string, socket: Socket) {
    this.address = address;
    this.socket = socket;
    const closed = (): void => this.#closed(null);
    socket.on('error', (error) => this.#closed(error));
    socket.on('end', closed).on('close', closed);
  }

  static open(address: string, port: number): Connection {
    const callback = (length: number): boolean => {
      connection.#received(READ_BUFFER.subarray(0, length));
      return true;
    };
    const socket = connectTcp({ host: address, port, noDelay: true, onread: { buffer: READ_BUFFER, callback } });
    const connection = new Connection(address, socket);
    return connection;
  }

  /** Starts TLS on this connection. Closing the result closes both. */
  secured(options: ConnectionOptions): Connection {
    const connection = new Connection(this.address, connectTls({ ...options, socket: this.socket }));
    connection.socket.on('data', (chunk: Buffer) => connection.#received(chunk));
    this.listener = { onData: () => connection.#closed(null), onClose: (error) => connection.#closed(error) };
    return connection;
  }

  /** The listener hears nothing more. */
  close(): void {
    this.listener = null;
    this.socket.destroy();
  }

  #received(chunk: Buffer): void {
    if (this.listener) this.listener.onData(chunk);
    else this.close();
  }

  #closed(error: Error | null): void {
    const listener = this.listener;
    this.close();
    listener?.onClose(error);
  }
}
