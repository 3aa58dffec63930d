import java.io.*;
import java.math.BigDecimal;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.sql.*;
import java.time.*;
import java.util.*;

/**
 * Serves JDBC sessions on a loopback port, which it prints, until its input ends.
 *
 * A message is a count of fields, and a field is a tag, a length and bytes. A
 * session's first message is its URL. Each other is SQL and then its values, and
 * is answered by E (state and words), U (rows written) or Q (columns, their
 * names, and then all rows' fields).
 */
public class Bridge {
    static class Field {
        final char tag;
        final byte[] bytes;

        Field(char tag, byte[] bytes) { this.tag = tag; this.bytes = bytes; }
        Field(char tag, Object text) { this(tag, String.valueOf(text).getBytes(StandardCharsets.UTF_8)); }
        String text() { return new String(bytes, StandardCharsets.UTF_8); }
    }

    public static void main(String[] args) throws Exception {
        ServerSocket server = new ServerSocket(0, 50, InetAddress.getByName("127.0.0.1"));
        new Thread(() -> {
            try {
                while (true) {
                    Socket socket = server.accept();
                    new Thread(() -> serve(socket)).start();
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }).start();
        System.out.println(server.getLocalPort());
        System.in.read();
        Runtime.getRuntime().halt(0);
    }

    static void serve(Socket socket) {
        try (socket) {
            socket.setTcpNoDelay(true);
            DataInputStream in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
            DataOutputStream out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
            try (Connection db = new org.h2.Driver().connect(read(in).get(0).text(), new Properties())) {
                db.setAutoCommit(false);
                while (true) {
                    write(out, answer(db, read(in)));
                }
            }
        } catch (IOException e) {
            // The client has gone, and its transaction is rolled back.
        } catch (SQLException e) {
            e.printStackTrace();
        }
    }

    static List<Field> read(DataInputStream in) throws IOException {
        List<Field> fields = new ArrayList<>();
        for (int n = in.readInt(); n > 0; n--) {
            fields.add(new Field((char) in.readByte(), in.readNBytes(in.readInt())));
        }
        return fields;
    }

    static void write(DataOutputStream out, List<Field> fields) throws IOException {
        out.writeInt(fields.size());
        for (Field f : fields) {
            out.writeByte(f.tag);
            out.writeInt(f.bytes.length);
            out.write(f.bytes);
        }
        out.flush();
    }

    static List<Field> answer(Connection db, List<Field> request) {
        try (PreparedStatement s = db.prepareStatement(request.get(0).text())) {
            for (int i = 1; i < request.size(); i++) {
                bind(s, i, request.get(i));
            }
            if (!s.execute()) {
                return List.of(new Field('U', s.getUpdateCount()));
            }
            ResultSet rows = s.getResultSet();
            ResultSetMetaData columns = rows.getMetaData();
            List<Field> reply = new ArrayList<>(List.of(new Field('Q', columns.getColumnCount())));
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                reply.add(new Field('S', columns.getColumnLabel(i)));
            }
            while (rows.next()) {
                for (int i = 1; i <= columns.getColumnCount(); i++) {
                    reply.add(fetch(rows, i));
                }
            }
            return reply;
        } catch (SQLException e) {
            return List.of(new Field('E', e.getSQLState()), new Field('S', e.getMessage()));
        }
    }

    static void bind(PreparedStatement s, int i, Field f) throws SQLException {
        switch (f.tag) {
            case 'N': s.setNull(i, Types.NULL); break;
            case 'D': s.setBigDecimal(i, new BigDecimal(f.text())); break;
            case 'F': s.setDouble(i, Double.parseDouble(f.text())); break;
            case 'B': s.setBytes(i, f.bytes); break;
            case 'C': s.setClob(i, new StringReader(f.text())); break;
            default: s.setString(i, f.text());
        }
    }

    static Field fetch(ResultSet rows, int i) throws SQLException {
        ResultSetMetaData columns = rows.getMetaData();
        int type = columns.getColumnType(i);
        if (rows.getObject(i) == null) {
            return new Field(type == Types.CHAR || type == Types.VARCHAR || type == Types.CLOB ? 'S' : 'N', "");
        }
        if (columns.getColumnTypeName(i).equals("DECFLOAT")) {
            type = Types.NUMERIC;
        }
        switch (type) {
            case Types.SMALLINT: case Types.INTEGER: case Types.BIGINT: case Types.NUMERIC: case Types.DECIMAL:
                return new Field('D', rows.getBigDecimal(i).stripTrailingZeros().toPlainString());
            case Types.REAL: return new Field('R', rows.getFloat(i));
            case Types.DOUBLE: case Types.FLOAT: return new Field('F', rows.getDouble(i));
            case Types.VARBINARY: case Types.BLOB: return new Field('B', rows.getBytes(i));
            case Types.DATE: case Types.TIMESTAMP:
                return new Field('T', rows.getObject(i, LocalDateTime.class).toInstant(ZoneOffset.UTC));
            case Types.TIMESTAMP_WITH_TIMEZONE: return new Field('T', rows.getObject(i, OffsetDateTime.class).toInstant());
            default: return new Field('S', rows.getString(i));
        }
    }
}
