import { useEffect, useMemo } from "preact/hooks";

export function Jpeg({ bytes, alt }: { bytes: Uint8Array; alt: string }) {
  const url = useMemo(
    () => URL.createObjectURL(new Blob([bytes as BlobPart], { type: "image/jpeg" })),
    [bytes],
  );
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return <img src={url} alt={alt} />;
}
