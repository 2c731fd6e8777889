// Preloaded into DSH's single-file runtime, whose files can be read only once it has started.
const fs = require("node:fs");

function copy(from, to) {
  if (fs.statSync(from).isDirectory()) {
    fs.mkdirSync(to, { recursive: true });
    for (const name of fs.readdirSync(from)) copy(`${from}/${name}`, `${to}/${name}`);
  } else {
    // The runtime keeps no modes, and a file may be a program.
    fs.writeFileSync(to, fs.readFileSync(from), { mode: 0o755 });
  }
}

process.on("exit", () => copy("/snapshot/node", process.env.UNPACK_TO));
