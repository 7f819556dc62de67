import type { File as Piece, Uploaded } from "@schema/service";
import { server } from "./connection";

const uploadChunkBytes = 512 * 1024;

/** Downloads the remaining chunks of a file, and saves it through the browser. */
export async function saveFile(firstChunk: Piece): Promise<void> {
  const chunks = [firstChunk.data];
  for (let chunk = firstChunk, offset = firstChunk.data.length; chunk.ticket; offset += chunk.data.length) {
    chunk = await server.sendRequest(
      { case: "download", value: { ticket: chunk.ticket, offset: BigInt(offset) } },
      "file",
    );
    chunks.push(chunk.data);
  }
  const url = URL.createObjectURL(new Blob(chunks as BlobPart[], { type: firstChunk.contentType }));
  Object.assign(document.createElement("a"), { href: url, download: `gheart-${firstChunk.name}` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60000);
}

/**
 * Uploads one file or a set of related files. Files in a set reference each other by name. For a single file
 * only the extension is sent, since the name may identify a patient.
 */
export async function uploadFiles(
  files: File[],
  onProgress: (fraction: number) => void,
  abortSignal: AbortSignal,
): Promise<Uploaded | undefined> {
  const totalBytes = files.reduce((sum, { size }) => sum + size, 0);
  let sentBytes = 0;
  let uploaded: Uploaded | undefined;
  for (const file of files) {
    const extension = /(\.nii\.gz|\.seg\.nrrd|\.[a-z0-9]{1,4})$/.exec(file.name.toLowerCase())?.[0];
    const nameFields = files.length > 1 ? { name: file.name } : { extension };
    for (let offset = 0; offset === 0 || offset < file.size; offset += uploadChunkBytes) {
      abortSignal.throwIfAborted();
      const data = new Uint8Array(await file.slice(offset, offset + uploadChunkBytes).arrayBuffer());
      const last = file === files.at(-1) && offset + uploadChunkBytes >= file.size;
      onProgress(last ? 1 : sentBytes / (totalBytes || 1));
      const value = { ...nameFields, upload: uploaded?.upload, offset: BigInt(offset), data, last };
      uploaded = await server.sendRequest({ case: "upload", value }, "uploaded");
      sentBytes += data.length;
    }
  }
  return uploaded;
}
