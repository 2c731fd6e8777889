// DSH gives an adapter only the path of an attached file. This tells the bridge which text stands for a file,
// and reads the files that the bridge asks for. Without this part, the model gets the path alone.
import { contentHasFile } from '@deepseek-ai/dsh-llm';

export function apply(ctx, adapter, { intercept, safely }) {
  /** For each call's signal: the original content of its messages with files, by message ID. */
  const originals = new WeakMap();

  intercept(({ messages, signal }) => {
    const holders = messages.filter(({ id, content }) => id && contentHasFile(content));
    if (!signal || holders.length === 0) return undefined;
    if (!ctx.get('attachments')?.readFileStream) throw new Error("DSH's attachment service has no readFileStream");
    // A turn's calls share one signal, and may overlap.
    const known = originals.get(signal) ?? originals.set(signal, new Map()).get(signal);
    for (const { id, content } of holders) known.set(id, content);
    return undefined;
  });

  /** Sends the call with `send(options)`, and answers the bridge's requests for its files. */
  adapter.withFiles = (options, send) => {
    const known = originals.get(options.signal);
    const attachments = new Map();
    const messages = known && safely(() => options.messages.map((each) => marked(each, known.get(each.id), attachments)));
    return messages ? serving(send({ ...options, messages }), attachments, options.signal) : send(options);
  };

  async function* serving(items, attachments, signal) {
    for await (const item of items) {
      if (item.type !== 'read-file') yield item;
      else {
        const { attachmentId } = item;
        const data = await read(ctx, attachments.get(attachmentId), signal);
        await Array.fromAsync(adapter.bridge.call({ type: 'file', attachmentId }, signal, data));
      }
    }
  }
}

// DSH puts each file's text at the index of its block.
function marked(message, original, attachments) {
  if (original?.length !== message.content.length) return message;
  const content = message.content.map((block, index) => {
    const { type, attachment } = original[index];
    if (type !== 'file' || block.type !== 'text') return block;
    const { attachmentId, name, bytes } = attachment;
    if (typeof attachmentId !== 'string' || typeof name !== 'string' || !Number.isSafeInteger(bytes)) {
      throw new TypeError("DSH's file attachments have another form");
    }
    attachments.set(attachmentId, attachment);
    return { ...block, file: { attachmentId, name, bytes, messageId: String(message.id) } };
  });
  return { ...message, content };
}

/** The file as base64, or nothing if it cannot be read. */
async function read(ctx, attachment, signal) {
  try {
    return Buffer.concat(await Array.fromAsync(ctx.get('attachments').readFileStream(attachment, signal))).toString('base64');
  } catch {
    return '';
  }
}
