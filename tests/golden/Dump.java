import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/** Fills a float input from raw RGB pixels as an Android app does, rightly and wrongly. */
public class Dump {
  public static void main(String[] arguments) throws Exception {
    byte[] pixels = Files.readAllBytes(Path.of(arguments[0]));
    for (String way : new String[] {"right", "big_endian", "signed", "both"}) {
      ByteBuffer buffer = ByteBuffer.allocateDirect(4 * pixels.length);
      if (way.equals("right") || way.equals("signed")) buffer.order(ByteOrder.nativeOrder());
      boolean masked = way.equals("right") || way.equals("big_endian");
      for (byte pixel : pixels) buffer.putFloat(((masked ? pixel & 0xFF : pixel) - 127.5f) / 127.5f);
      byte[] bytes = new byte[buffer.capacity()];
      buffer.rewind();
      buffer.get(bytes);
      Path folder = Files.createDirectories(Path.of(arguments[1], way));
      Files.write(folder.resolve("case0_input0.bin"), bytes);
    }
  }
}
