// Splits the bridge's output into lines of bounded length.
const NEWLINE = 0x0a;

/** Gives a function to feed with bytes. It throws once a line passes `limit`. */
export function lineSplitter(limit, onLine) {
  let pieces = [];
  let length = 0;
  return (bytes) => {
    for (let start = 0; start < bytes.length;) {
      const newline = bytes.indexOf(NEWLINE, start);
      const end = newline < 0 ? bytes.length : newline + 1;
      pieces.push(bytes.subarray(start, end));
      length += end - start;
      if (length > limit) throw new RangeError('line too long');
      if (newline >= 0) {
        const line = Buffer.concat(pieces).toString();
        pieces = [];
        length = 0;
        onLine(line);
      }
      start = end;
    }
  };
}
