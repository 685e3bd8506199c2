// Runs inside a network namespace, and sees which connections are refused there.
import { spawn } from "node:child_process";
import { SocketAddress } from "node:net";
import { createInterface } from "node:readline";

/**
 * Prints, in hex, each packet that has the length of a bare TCP reset: 40 bytes in IPv4 and 60 in IPv6. A refused
 * connection leaves no other trace, and Node cannot open a packet socket.
 */
const SNIFFER = `
  socket(my $packets, 17, 2, unpack("S", pack("n", 3))) or die "cannot open a packet socket: $!\\n";
  my $filter = pack("(SCCL)*", 0x80,0,0,0, 0x15,1,0,40, 0x15,0,1,60, 6,0,0,60, 6,0,0,0);
  setsockopt($packets, 1, 26, pack("S x![P] P", 5, $filter)) or die "cannot filter packets: $!\\n";
  $| = 1;
  print "\\n";
  print unpack("H*", $_), "\\n" while sysread($packets, $_, 60);
`;

const [TCP, RESET_AND_ACK] = [6, 0x14];

/** The address that refused a connection, if `packet` is such a refusal. */
function refuserOf(packet: Buffer): { host: string; port: number } | undefined {
  const v4 = packet[0] === 0x45;
  const tcp = packet.subarray(v4 ? 20 : 40);
  // The reset of an open connection has a sequence number, and the answer to a SYN has none.
  if (packet[v4 ? 9 : 6] !== TCP || tcp[13] !== RESET_AND_ACK || tcp.readUInt32BE(4) !== 0) return undefined;
  const groups = packet.toString("hex", 8, 24).replace(/.{4}(?!$)/g, "$&:");
  const host = v4 ? packet.subarray(12, 16).join(".") : new SocketAddress({ address: groups, family: "ipv6" }).address;
  return { host, port: tcp.readUInt16BE(0) };
}

/** Resolves once every refusal from now on will be reported. The process ends if that stops being so. */
export function watchRefusals(onRefusal: (host: string, port: number) => void): Promise<void> {
  const sniffer = spawn("perl", ["-e", SNIFFER], { stdio: ["ignore", "pipe", "inherit"] });
  sniffer.on("exit", () => process.exit(1));
  process.on("exit", () => sniffer.kill());
  return new Promise((watching) => {
    createInterface({ input: sniffer.stdout }).on("line", (line) => {
      const refuser = line ? refuserOf(Buffer.from(line, "hex")) : watching();
      if (refuser) onRefusal(refuser.host, refuser.port);
    });
  });
}
