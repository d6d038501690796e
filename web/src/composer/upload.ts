import type { Client } from "../client/client";
import { Refusal } from "../client/trouble";
import { type Attachment, maxAttached, maxAttachment, maxAttachments, maxPiece } from "../protocol.gen";

/** Models see no more than this of a picture. */
const photoSide = 2048;
const mebibytes = (bytes: number) => `${bytes / 2 ** 20} MiB`;

/** Sends a file to the machine, to go with others in one prompt. Progress runs from 0 to 1. */
export async function upload(
  client: Client,
  chosen: File,
  others: readonly Attachment[],
  onProgress: (share: number) => void,
): Promise<Attachment> {
  const { name } = chosen;
  const file = chosen.size > maxAttachment && chosen.type === "image/jpeg" ? await shrunk(chosen) : chosen;
  const limit = limitPassed(file.size, others);
  if (limit) throw new Refusal({ message: `${name} was not attached.`, remedy: limit });

  let stored: Attachment | undefined;
  let offset = 0;
  do {
    onProgress(offset / (file.size || 1));
    const data = await base64(file.slice(offset, offset + maxPiece));
    stored = await client.call("attachment.upload", { id: stored?.id, name, size: file.size, offset, data });
    offset += maxPiece;
  } while (offset < file.size);
  return stored;
}

function limitPassed(size: number, others: readonly Attachment[]): string | null {
  if (size > maxAttachment) return `A file may have up to ${mebibytes(maxAttachment)}.`;
  if (others.length >= maxAttachments) return `A message may have up to ${maxAttachments} files.`;
  const total = others.reduce((sum, other) => sum + other.size, size);
  return total > maxAttached ? `A message’s files may have up to ${mebibytes(maxAttached)} in all.` : null;
}

/** A phone's camera often makes photos that are over the limit. One that cannot be read stays as it is. */
async function shrunk(photo: File): Promise<Blob> {
  const picture = await createImageBitmap(photo).catch(() => null);
  if (!picture) return photo;
  const scale = Math.min(1, photoSide / Math.max(picture.width, picture.height));
  const canvas = new OffscreenCanvas(picture.width * scale, picture.height * scale);
  canvas.getContext("2d")?.drawImage(picture, 0, 0, canvas.width, canvas.height);
  picture.close();
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
}

async function base64(piece: Blob): Promise<string> {
  return btoa(Array.from(new Uint8Array(await piece.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(""));
}
