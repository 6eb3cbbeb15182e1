/* Reports libibmad's field table, which the library does not export, by watching it work.
 *
 *   fields           prints each field's bit offset, width and label, a line each
 *   fields ID...     dumps these fields of each 256 bytes on stdin, each dump ending in a NUL */
#include <infiniband/mad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 4096 };

static void describe(int field)
{
	uint8_t bytes[ROOM] = { 0 };
	uint64_t ones[ROOM / 8];
	int offset = 0, width = 0;
	memset(ones, 0xff, sizeof ones);
	if (field != IB_NO_FIELD)
		mad_encode_field(bytes, field, ones);
	for (int bit = 8 * ROOM; bit--;)
		if (bytes[bit / 8] & 0x80 >> bit % 8)
			offset = bit, width++;
	printf("%d %d %s\n", offset, width, mad_field_name(field));
}

static void dump(uint8_t *bytes, int field)
{
	uint64_t value[ROOM / 8] = { 0 };
	char text[ROOM] = "";
	mad_decode_field(bytes, field, value);
	mad_dump_field(field, text, sizeof text, value);
	fwrite(text, 1, strlen(text) + 1, stdout);
}

int main(int argc, char **argv)
{
	uint8_t bytes[ROOM] = { 0 };
	for (int field = 0; argc == 1 && field < IB_FIELD_LAST_; field++)
		describe(field);
	while (argc > 1 && fread(bytes, 256, 1, stdin) == 1)
		for (int i = 1; i < argc; i++)
			dump(bytes, atoi(argv[i]));
	return 0;
}
