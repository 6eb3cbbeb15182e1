/*
 * Preloaded into a C tool: the payload of each reply becomes the file reply-CLASS-ATTRIBUTE of
 * the current folder, if there is one. For the SA, the file is a table of one record.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

void *umad_get_mad(void *umad);

int umad_recv(int port, void *umad, int *length, int timeout_ms)
{
	int (*next)(int, void *, int *, int) = dlsym(RTLD_NEXT, "umad_recv");
	int agent = next(port, umad, length, timeout_ms);
	uint8_t *mad = umad_get_mad(umad);
	char name[32];
	FILE *file;

	snprintf(name, sizeof name, "reply-%d-%d", mad[1] & 0x7f, mad[16] << 8 | mad[17]);
	if (agent < 0 || !(file = fopen(name, "rb")))
		return agent;
	((uint32_t *)umad)[1] = 0; /* The simulator may have had no answer at all. */
	mad[3] |= 0x80;
	mad[4] &= 0x80;
	mad[5] = 0;
	if (mad[1] == 3) {
		size_t size = fread(mad + 56, 1, 200, file);
		mad[44] = 0;
		mad[45] = size / 8;
		*length = 56 + size;
	} else if (fread(mad + 64, 1, 64, file) != 64) {
		agent = -1;
	}
	fclose(file);
	return agent;
}
