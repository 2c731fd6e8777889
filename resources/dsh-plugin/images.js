// Images are references, which only DSH can resolve. Without this part, the models take text only.
import {
  contentHasImage, offloadedImageText, projectOffloadedImages, resolveImageAttachmentAccess,
} from '@deepseek-ai/dsh-llm';
import { failed } from './host.js';

export function apply(ctx, adapter) {
  if (!adapter.imageRequestTarget) throw new Error("DSH's LlmAdapter has no imageRequestTarget");
  adapter.withImages = async (options) => {
    if (!options.messages.some((message) => contentHasImage(message.content))) return options.messages;
    try {
      return await withImageData(ctx, adapter, options);
    } catch {
      options.signal?.throwIfAborted();
      throw failed('IMAGE_UNAVAILABLE', 'DSH could not read an image in this conversation from its attachment store. '
        + 'Choose a text-only model, or start a new session.');
    }
  };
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
