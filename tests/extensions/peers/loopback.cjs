// Preloaded into the peers, which would otherwise listen on every interface. Reports each port on stderr.
/* global console */
const dns = require("node:dns");
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, done) {
  // Given a host, `listen` would resolve it first, but the conformance suite reads its port at once.
  const lookup = dns.lookup;
  dns.lookup = (host, options, found) =>
    options?.all ? found(null, [{ address: host, family: 4 }]) : (found ?? options)(null, host, 4);
  try {
    listen.call(this, Number(port), "127.0.0.1", done);
  } finally {
    dns.lookup = lookup;
  }
  console.error(`loopback port ${this.address().port}`);
  return this;
};
