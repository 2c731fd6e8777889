// DSH's call options as the bridge's request. Images are references, which only DSH can resolve.
import {
  LlmError, contentHasImage, offloadedImageText, projectOffloadedImages, resolveImageAttachmentAccess,
} from '@deepseek-ai/dsh-llm';

export async function encodeRequest(ctx, adapter, options) {
  // toolHistory only repeats the tools, and is about half of a small request.
  const { signal, toolHistory, ...request } = options;
  if (request.messages.some((message) => contentHasImage(message.content))) {
    try {
      request.messages = await withImageData(ctx, adapter, options);
    } catch {
      signal?.throwIfAborted();
      throw new LlmError(
        'IMAGE_UNAVAILABLE: DSH could not read an image in this conversation from its attachment store. '
          + 'Choose a text-only model, or start a new session.',
        'IMAGE_UNAVAILABLE',
      );
    }
  }
  return JSON.stringify(request);
}

function withImageData(ctx, adapter, { provider, model, messages, signal }) {
  const attachments = ctx.get('attachments');
  const pathForTools = (path) => ctx.get('fs')?.processPathFromHostPath(path);
  const placeholder = (image) =>
    offloadedImageText(image, resolveImageAttachmentAccess(attachments, pathForTools, image));
  const withData = async (block) => {
    if (block.type !== 'image') return block;
    const target = adapter.imageRequestTarget(provider, model, block.attachment);
    const { data, mediaType } = await attachments.readImageRequest(block.attachment, target, signal);
    return { ...block, mediaType, data: Buffer.from(data).toString('base64') };
  };
  return Promise.all(projectOffloadedImages(messages, placeholder).map(
    async (message) => ({ ...message, content: await Promise.all(message.content.map(withData)) }),
  ));
}
