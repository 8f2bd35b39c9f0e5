package org.tensorflow.lite;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.util.ArrayList;
import java.util.List;

/** The pipe to engine.py, which takes the place of the binding's native library. */
public final class Engine {
  private static Process process;

  private Engine() {}

  /** Sends a request and returns the reply's fields. A field may be bytes, a shape or any text. */
  public static synchronized List<byte[]> call(Object... request) {
    try {
      if (process == null) {
        process =
            new ProcessBuilder(System.getenv("STAND_IN_PYTHON"), System.getenv("STAND_IN_ENGINE"))
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
      }
      send(request);
      List<byte[]> reply = receive();
      if (!text(reply.remove(0)).equals("ok")) {
        throw new IllegalArgumentException(text(reply.get(0)));
      }
      return reply;
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  public static String text(byte[] field) {
    return new String(field, UTF_8);
  }

  public static int number(byte[] field) {
    return Integer.parseInt(text(field));
  }

  private static void send(Object[] request) throws IOException {
    List<ByteBuffer> fields = new ArrayList<>();
    for (Object item : request) {
      if (item instanceof int[]) {
        for (int size : (int[]) item) {
          fields.add(UTF_8.encode(Integer.toString(size)));
        }
      } else if (item instanceof ByteBuffer) {
        fields.add(((ByteBuffer) item).duplicate().clear());
      } else if (item instanceof byte[]) {
        fields.add(ByteBuffer.wrap((byte[]) item));
      } else {
        fields.add(UTF_8.encode(item.toString()));
      }
    }
    DataOutputStream out = new DataOutputStream(process.getOutputStream());
    out.writeInt(fields.size());
    for (ByteBuffer field : fields) {
      out.writeInt(field.remaining());
      Channels.newChannel(out).write(field);
    }
    out.flush();
  }

  private static List<byte[]> receive() throws IOException {
    DataInputStream in = new DataInputStream(process.getInputStream());
    List<byte[]> fields = new ArrayList<>();
    for (int count = in.readInt(); count > 0; count--) {
      fields.add(in.readNBytes(in.readInt()));
    }
    return fields;
  }
}
