// Images are references, which only DSH can resolve. Without this part, the models take text only.
import {
  contentHasImage, offloadedImageText, projectOffloadedImages, resolveImageAttachmentAccess, textOnlyImageText,
} from '@deepseek-ai/dsh-llm';
import { failed } from './host.js';
import { tr } from './texts.js';

// Every step uploads every image again. DSH lowers the quality to get near this, but not below 60.
const TARGET_BYTES = 400 << 10;
// OpenAI's rule for its current models.
const PATCH_PIXELS = 32;
const TOKENS_PER_PATCH = 1.2;

// The size in pixels stays, as small text suffers far more from scaling than from compression.
const target = ({ width, height }, maxBytes = TARGET_BYTES) => ({ width, height, maxBytes });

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
        throw unavailable();
      }
    },
    async withData(message, { signal }) {
      if (!contentHasImage(message.content)) return message;
      try {
        const content = message.content.map((block) => (block.type === 'image' ? read(ctx, block, signal) : block));
        return { ...message, content: await Promise.all(content) };
      } catch {
        signal?.throwIfAborted();
        throw unavailable();
      }
    },
  };
}

async function read(ctx, block, signal) {
  const { attachment } = block;
  const version = (maxBytes) => ctx.get('attachments').readImageRequest(attachment, target(attachment, maxBytes), signal);
  const smaller = await version();
  // A PNG full of text can grow as a JPEG.
  const { data, mediaType } = smaller.data.length > attachment.bytes ? await version(attachment.bytes) : smaller;
  return { ...block, mediaType, data: Buffer.from(data).toString('base64') };
}

const unavailable = () => failed('IMAGE_UNAVAILABLE',
  tr('DSH could not read an image in this conversation from its attachment store. Choose a text-only model, or start a new session.'));
