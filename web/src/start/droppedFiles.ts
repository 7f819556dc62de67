/** True for dot files such as ".DS_Store", which a dropped directory may contain. */
export function isHidden({ name }: { name: string }): boolean {
  return name.startsWith(".");
}

async function listFilesRecursively(entry: FileSystemEntry): Promise<File[]> {
  if (isHidden(entry)) return [];
  if (entry.isFile)
    return [
      await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject)),
    ];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: File[] = [];
  // `readEntries` returns batches, and an empty one at the end.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (batch.length === 0) return files;
    files.push(...(await Promise.all(batch.map(listFilesRecursively))).flat());
  }
}

/** Lists the dropped files, and those in dropped directories. Must be called during the drop event. */
export async function listDroppedFiles({ items }: DataTransfer): Promise<File[]> {
  const entries = [...items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  return (await Promise.all(entries.map(listFilesRecursively))).flat();
}
