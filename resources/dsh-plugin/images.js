// Images are references, which only DSH can resolve. Without this part, the models take text only.
import {
  contentHasImage, offloadedImageText, projectOffloadedImages, resolveImageAttachmentAccess, textOnlyImageText,
} from '@deepseek-ai/dsh-llm';
import { failed } from './host.js';

// Every step uploads every image again. DSH lowers a photo's quality to get near this, but not below 60.
const TARGET_BYTES = 400 << 10;
// A lossless image with more than this is a photo. A screenshot has far less, and would smear as a JPEG.
const SCREENSHOT_BYTES_PER_PIXEL = 1.5;
// OpenAI's rule for its current models.
const PATCH_PIXELS = 32;
const TOKENS_PER_PATCH = 1.2;

// The size in pixels stays, as small text suffers far more from scaling than from compression.
function target({ width, height, bytes, mediaType }) {
  const isScreenshot = mediaType === 'image/png' && bytes <= SCREENSHOT_BYTES_PER_PIXEL * width * height;
  return { width, height, maxBytes: isScreenshot ? Math.max(bytes, TARGET_BYTES) : TARGET_BYTES };
}

const tokens = ({ width, height }) =>
  Math.ceil(Math.ceil(width / PATCH_PIXELS) * Math.ceil(height / PATCH_PIXELS) * TOKENS_PER_PATCH);

export function apply(ctx, adapter) {
  if (!adapter.imageRequestTarget) throw new Error("DSH's LlmAdapter has no imageRequestTarget");
  const pathForTools = (path) => ctx.get('fs')?.processPathFromHostPath(path);
  const placeholder = (image) =>
    offloadedImageText(image, resolveImageAttachmentAccess(ctx.get('attachments'), pathForTools, image));

  adapter.imageRequestTarget = (_provider, _model, image) => target(image);
  adapter.imageRequestPricing = (_provider, slug) => ({
    priceImages: (blocks) => blocks.map(({ attachment, offloaded }) => {
      const textOnly = adapter.knownModels.get(slug)?.inputModalities.includes('image') === false;
      if (!textOnly && !offloaded) return { visualTokens: tokens(attachment), text: '' };
      return { visualTokens: 0, text: (textOnly ? textOnlyImageText : offloadedImageText)(attachment) };
    }),
  });
  adapter.images = {
    withoutOffloaded(messages) {
      try {
        return messages.some(({ content }) => contentHasImage(content))
          ? projectOffloadedImages(messages, placeholder) : messages;
      } catch {
        throw failed('IMAGE_UNAVAILABLE');
      }
    },
    async withData(message, { signal }) {
      if (!contentHasImage(message.content)) return message;
      const content = message.content.map((block) => (block.type !== 'image' ? block : read(ctx, block, signal).catch(() => {
        signal?.throwIfAborted();
        // The bridge leaves out an image that has no data, and says so.
        return block;
      })));
      return { ...message, content: await Promise.all(content) };
    },
  };
}

async function read(ctx, block, signal) {
  const { attachment } = block;
  const version = (fields) => ctx.get('attachments').readImageRequest(attachment, { ...target(attachment), ...fields }, signal);
  const smaller = await version();
  // An image can grow as a JPEG.
  const { data, mediaType } = smaller.data.length > attachment.bytes ? await version({ maxBytes: attachment.bytes }) : smaller;
  return { ...block, mediaType, data: Buffer.from(data).toString('base64') };
}
