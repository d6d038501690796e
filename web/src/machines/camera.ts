// Reads QR codes from the camera. The decoder is large, so this is fetched only for a scan.
import decodeQR from "qr/decode.js";

const lookEveryMs = 120;

/** Plays the rear camera in video and yields the text of each code in view. The camera is off when it returns. */
export async function* codesSeen(video: HTMLVideoElement, closed: AbortSignal): AsyncGenerator<string> {
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment", width: 1280 } });
  try {
    if (closed.aborted) return;
    video.srcObject = stream;
    await video.play();
    while (!closed.aborted) {
      const text = codeIn(video);
      if (text) yield text;
      await new Promise((resolve) => setTimeout(resolve, lookEveryMs));
    }
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}

function codeIn(video: HTMLVideoElement): string | undefined {
  const { videoWidth: width, videoHeight: height } = video;
  try {
    const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    context?.drawImage(video, 0, 0);
    return context ? decodeQR(context.getImageData(0, 0, width, height)) : undefined;
  } catch {
    return undefined; // no code in this frame
  }
}
