// Package trail stores committed changes in files and reads them back.
//
// One Writer appends; any number of Readers follow it. A Reader starts a
// transaction only when its commit is on disk, so it never yields what the
// Writer could still lose or abandon, and a position that it has returned is
// never given to other data.
//
// # Files
//
// A trail is the files <prefix>000000000, <prefix>000000001 and so on. Fixed
// integers are little-endian, and checksums are CRC-32C. A file starts with:
//
//	offset size
//	0      8   "CAIRNTRL"
//	8      2   format version, 1
//	10     2   flags: 1 if the file was made to step past a cut one
//	12     16  the trail's identity, random
//	28     4   seqno, so that a renamed file is noticed
//	32     8   settled: the end of the last durable boundary frame, or 0
//	40     8   sealed: the file's final length once it has a successor, or 0
//	48     8   the latest transaction time in the file, in Unix seconds
//	56     4   checksum of the above
//
// Every version keeps the first two fields and the checksum where they are, so
// that a newer file is told from a damaged one.
//
// The header lies in one disk sector, and is rewritten after each fsync. So a
// bad frame before settled or sealed is damage, and one past them is a torn tail.
//
// # Frames
//
//	0  4  checksum of the rest, seeded with the identity, seqno and rba
//	4  4  length of the payload
//	8  1  type; plus 0x10 on a transaction's first record, 0x20 if it has tokens
//	9     payload
//
// The seed makes a frame valid in one place only, so a position can be checked
// without reading what lies before it. In payloads, a number is a varint and a
// text is a length and bytes.
//
//	type      payload
//	1-5, 8    a change (see Op): back, table, before, after, [count, (name, value)...]
//	6 commit  back
//	7 beat    txn
//	9 begin   txn
//	10 resume txn, seqno and rba of its begin; opens a file that starts inside a transaction
//	11 prior  txn of the last commit or beat; opens a later file that starts between them
//	12 table  name, partition, flags and traits, count, (name, kind, type, size, scale, flags, backfill)...
//
//	txn       CSN, XID, mark, seconds (zigzag), nanoseconds
//	name      catalog, schema, table
//	row       0 for none, or 1 + count and then the values
//	value     0 absent, 1 NULL, or 2 + length and then the bytes
//
// Back is the distance to the transaction's begin or resume frame, and table is
// the rba of a table frame. Both lie earlier in the same file, so each file can
// be read alone, from any record. Commit, beat and prior are the boundary
// frames. A commit is in the same file as the change before it.
//
// # Rollover and recovery
//
// To roll over, the Writer syncs the file, creates the next, seals the old one
// and only then writes to the new one. Once a file has a boundary frame, no
// earlier file changes again. That is how a Reader knows, from headers alone,
// that a transaction which spans files has committed.
//
// A new Writer keeps every whole transaction, also past settled, and cuts off
// what follows. While there is no Writer, Readers sync and yield those same
// transactions. If the newest file is shorter than its header says, a Reader
// may have been further, so the Writer seals it and goes on in a new file.
package trail
