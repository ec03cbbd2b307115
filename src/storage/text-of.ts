/** Unlike `Blob.text`, it heeds a byte order mark in both browsers, and so reads a file saved again as UTF-16. */
export function textOf(file: Blob): Promise<string> {
  const reader = new FileReader();
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });
}
