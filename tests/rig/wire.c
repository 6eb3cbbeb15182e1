/* A preload library that sits in front of ibsim's libumad2sim.so and gives a program what the
 * kernel and a real fabric would, and ibsim does not. docs/testing.md states the model.
 *
 * Each request is exchanged with ibsim at once; its answer is then held until it is due on a
 * virtual clock, so the wire time of a run does not depend on this machine's load. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/ib_user_mad.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { MAD = 256, MAD_HEADER = 24, OLD_HEADER = 56, NEW_HEADER = 64, NODE_INFO = 0x11 };
enum { SMP_LID = 0x01, SMP_DIRECTED = 0x81, SA = 0x03, PMA = 0x04, GET = 0x01, SET = 0x02, RESPONSE = 0x80 };
enum { SEND_US = 2, FLIGHT_US = 10, SERVICE_US = 150, SMP_BUFFERS = 4 };

struct answer { uint64_t due; int fd; uint32_t tid; uint8_t class, lost; size_t size; uint8_t *bytes; struct answer *next; };
struct slot { uint64_t key, value; };

static ssize_t (*next_read)(int, void *, size_t);
static ssize_t (*next_write)(int, const void *, size_t);
static int (*next_poll)(struct pollfd *, nfds_t, int);
static int (*next_close)(int);
static int (*next_ioctl)(int, unsigned long, ...);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t header = OLD_HEADER;
static struct answer *answers; /* by due time */
static uint64_t now;
static double loss, busy;
static int is_manager, shares_clock, has_no_servers;
static FILE *log_file;
static const char *starting_file; /* removed when the program first waits for a MAD */
static struct { unsigned long mads, smps, sets, overruns, timeouts, peak_smps; } count;

static double number(const char *name) { return getenv(name) ? atof(getenv(name)) : 0; }
static int is_umad(int fd) { return fd >= 1024 && fd < 2048; } /* umad2sim's range */
static int is_smp(uint8_t class) { return class == SMP_LID || class == SMP_DIRECTED; }
static uint64_t be(const uint8_t *p, int n) { uint64_t v = 0; while (n--) v = v << 8 | *p++; return v; }

__attribute__((constructor)) static void start(void)
{
	if (next_read)
		return;
	next_read = dlsym(RTLD_NEXT, "read");
	next_write = dlsym(RTLD_NEXT, "write");
	next_poll = dlsym(RTLD_NEXT, "poll");
	next_close = dlsym(RTLD_NEXT, "close");
	next_ioctl = dlsym(RTLD_NEXT, "ioctl");
	is_manager = number("WIRE_MANAGER");
	shares_clock = number("WIRE_CLOCK");
	has_no_servers = number("WIRE_NO_SERVERS");
	loss = number("WIRE_LOSS") / 100;
	busy = number("WIRE_BUSY") / 100;
	srand48(number("WIRE_SEED"));
	starting_file = getenv("WIRE_STARTING");
	if (getenv("WIRE_LOG"))
		log_file = fopen(getenv("WIRE_LOG"), "a");
}

__attribute__((destructor)) static void report(void)
{
	FILE *f = count.mads && getenv("WIRE_STATS") ? fopen(getenv("WIRE_STATS"), "a") : NULL;
	if (!f)
		return;
	fprintf(f, "{\"wire_ms\": %.3f, \"mads\": %lu, \"smps\": %lu, \"sets\": %lu, \"peak_smps\": %lu, "
		"\"overruns\": %lu, \"timeouts\": %lu}\n", now / 1000.0, count.mads, count.smps,
		count.sets, count.peak_smps, count.overruns, count.timeouts);
	fclose(f);
}

/* umad2sim asks libibumad for the header's size; answer from the ioctls, as the kernel does. */
size_t umad_size(void) { return header; }
void *umad_get_mad(void *umad) { return (uint8_t *)umad + header; }

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	va_start(args, request);
	void *arg = va_arg(args, void *);
	va_end(args);
	start();
	if (is_umad(fd) && (request == IB_USER_MAD_ENABLE_PKEY || request == IB_USER_MAD_REGISTER_AGENT2))
		header = NEW_HEADER;
	if (!is_umad(fd) || request != IB_USER_MAD_REGISTER_AGENT2)
		return next_ioctl(fd, request, arg);
	struct ib_user_mad_reg_req2 *new = arg;
	struct ib_user_mad_reg_req old = { .qpn = new->qpn, .mgmt_class = new->mgmt_class,
		.mgmt_class_version = new->mgmt_class_version, .rmpp_version = new->rmpp_version };
	int result = next_ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &old);
	new->id = old.id;
	return result;
}

/* One table maps routes to node GUIDs, and node agents to the time at which they fall idle. */
static uint64_t *lookup(uint64_t key)
{
	static struct slot table[1 << 21];
	size_t i = key * 0x9e3779b97f4a7c15u >> 43;
	while (table[i].key && table[i].key != key)
		i = (i + 1) % (1 << 21);
	table[i].key = key;
	return &table[i].value;
}

/* ibsim cuts a MAD at 256 bytes, so a longer SA table travels beside it in a file. */
static char *table_path(const uint8_t *mad)
{
	static __thread char path[4096];
	snprintf(path, sizeof path, "%s/table-%012lx", getenv("WIRE_DIR"), be(mad + 10, 6));
	return path;
}

static void store_table(const uint8_t *mad, size_t size)
{
	FILE *f = fopen(table_path(mad), "w");
	if (!f || fwrite(mad, 1, size, f) != size || fclose(f))
		abort();
}

static void load_table(struct answer *a)
{
	char *path = table_path(a->bytes + header);
	FILE *f = fopen(path, "r");
	if (!f)
		return;
	fseek(f, 0, SEEK_END);
	a->size = header + ftell(f);
	rewind(f);
	a->bytes = realloc(a->bytes, a->size);
	if (fread(a->bytes + header, 1, a->size - header, f) != a->size - header)
		abort();
	fclose(f);
	unlink(path);
}

/* Sends one request to ibsim and waits for its answer; returns its size, or 0 if it has none. */
static size_t exchange(int fd, const uint8_t *request, size_t size, uint8_t *reply)
{
	const uint8_t *mad = request + header;
	struct pollfd ready = { fd, POLLIN, 0 };
	if (mad[1] == SMP_DIRECTED && be(mad + 32, 4) != 0xffffffff)
		return 0; /* ibsim has no combined LID and directed routes */
	if (next_write(fd, request, size) < 0)
		return 0;
	for (int waits = 0; waits < 30;) {
		if (next_poll(&ready, 1, 1000) == 0)
			waits++;
		ssize_t got = next_read(fd, reply, header + MAD);
		if (got > 0 && !memcmp(reply + header + 12, mad + 12, 4))
			return ((struct ib_user_mad_hdr *)reply)->status ? 0 : got;
	}
	return 0;
}

/* Shows a request to the hook at WIRE_HOOK, as two bytes of LID and the MAD. The hook gives a letter and a MAD:
 * 'A' to answer with that, 'D' to drop the request, or 'P' to pass it on to ibsim. */
static size_t deliver(int fd, const uint8_t *request, size_t size, uint8_t *reply)
{
	static int hook = -1;
	struct sockaddr_un to = { AF_UNIX };
	uint8_t message[2 + MAD];
	if (!getenv("WIRE_HOOK"))
		return exchange(fd, request, size, reply);
	snprintf(to.sun_path, sizeof to.sun_path, "%s", getenv("WIRE_HOOK"));
	if (hook < 0 && connect(hook = socket(AF_UNIX, SOCK_STREAM, 0), (void *)&to, sizeof to))
		abort();
	memcpy(message, &((struct ib_user_mad_hdr *)request)->lid, 2);
	memcpy(message + 2, request + header, MAD);
	if (send(hook, message, 2 + MAD, 0) != 2 + MAD || recv(hook, message, 1 + MAD, MSG_WAITALL) != 1 + MAD)
		abort();
	if (message[0] != 'A')
		return message[0] == 'P' ? exchange(fd, request, size, reply) : 0;
	memcpy(reply + header, message + 1, MAD);
	return header + MAD;
}

/* Names the agent that serves a request: an SMA by its node's GUID, any other by class and LID. */
static uint64_t agent_of(int fd, const uint8_t *request, const uint8_t *reply)
{
	const uint8_t *mad = request + header;
	uint64_t route = (uint64_t)mad[1] << 16 | ((struct ib_user_mad_hdr *)request)->lid;
	if (!is_smp(mad[1]))
		return route;
	for (int hop = 1; mad[1] == SMP_DIRECTED && hop <= mad[7] && hop < 64; hop++)
		route = (route ^ mad[128 + hop]) * 0x100000001b3u;
	uint64_t *guid = lookup(route);
	uint8_t ask[NEW_HEADER + MAD] = { 0 }, info[NEW_HEADER + MAD];
	if (!*guid && be(mad + 16, 2) == NODE_INFO)
		*guid = be(reply + header + 76, 8);
	if (!*guid) {
		memcpy(ask, request, header + MAD);
		ask[header + 3] = GET;
		memcpy(ask + header + 16, (uint8_t[8]){ 0, NODE_INFO }, 8);
		*guid = exchange(fd, ask, header + MAD, info) ? be(info + header + 76, 8) : route;
	}
	return ~*guid;
}

static void log_request(const uint8_t *request)
{
	const uint8_t *mad = request + header;
	fprintf(log_file, "%lu class=%02x method=%02x attr=%04lx mod=%08lx lid=%u path=0", now, mad[1], mad[3],
		be(mad + 16, 2), be(mad + 20, 4), be16toh(((struct ib_user_mad_hdr *)request)->lid));
	for (int hop = 1; mad[1] == SMP_DIRECTED && hop <= mad[7] && hop < 64; hop++)
		fprintf(log_file, ",%u", mad[128 + hop]);
	fputs(" data=", log_file);
	for (int i = mad[1] == SA ? 48 : 64; i < (is_smp(mad[1]) ? 128 : MAD); i++)
		fprintf(log_file, "%02x", mad[i]);
	fputc('\n', log_file);
	fflush(log_file);
}

/* Works out what the kernel would hand back for a request, and when. */
static void resolve(struct answer *a, const uint8_t *request, size_t size)
{
	const struct ib_user_mad_hdr *h = (const void *)request;
	uint64_t timeout = h->timeout_ms * 1000ull;
	unsigned lost = 0;
	while (lost <= h->retries && drand48() < loss)
		lost++;
	if (lost <= h->retries && !is_smp(a->class) && drand48() < busy) {
		a->size = header + MAD;
		a->bytes[header + 3] = (request[header + 3] == SET ? GET : request[header + 3]) | RESPONSE;
		a->bytes[header + 5] = 1;
		a->due = now + lost * timeout + 2 * FLIGHT_US;
		return;
	}
	/* ibsim would pass any other class to OpenSM, if that is on the port, and so crash it. */
	if (has_no_servers && !is_smp(a->class) && a->class != SA && a->class != PMA)
		lost = h->retries + 1;
	a->size = lost <= h->retries ? deliver(a->fd, request, size, a->bytes) : 0;
	if (a->size) {
		uint64_t *idle = lookup(agent_of(a->fd, request, a->bytes)), arrival = now + FLIGHT_US;
		if (!lost && is_smp(a->class) && *idle > arrival + (SMP_BUFFERS - 1) * SERVICE_US)
			lost++, count.overruns++;
		if (!lost)
			*idle = (*idle > arrival ? *idle : arrival) + SERVICE_US;
		a->due = (lost ? arrival + lost * timeout + SERVICE_US : *idle) + FLIGHT_US;
		if (a->class == SA)
			load_table(a);
	}
	a->lost = lost || !a->size;
	if (!a->size || lost > h->retries) {
		a->size = header + MAD_HEADER;
		memcpy(a->bytes, request, a->size);
		((struct ib_user_mad_hdr *)a->bytes)->status = ETIMEDOUT;
		a->due = now + (h->retries + 1) * timeout;
		count.timeouts++;
	}
}

static ssize_t send_request(int fd, const uint8_t *bytes, size_t size)
{
	uint8_t request[NEW_HEADER + MAD] = { 0 };
	size_t used = size < header + MAD ? size : header + MAD;
	memcpy(request, bytes, used);
	const uint8_t *mad = request + header;
	struct answer **at, made = { .fd = fd, .tid = be(mad + 12, 4), .class = mad[1] };
	unsigned long smps_in_fabric = is_smp(made.class);
	for (struct answer *a = answers; a; a = a->next) {
		if (a->fd == fd && a->tid == made.tid && a->class == made.class && a->due > now)
			return errno = EINVAL, -1;
		smps_in_fabric += is_smp(a->class) && !a->lost && a->due > now;
	}
	now += SEND_US;
	count.mads++, count.smps += is_smp(made.class), count.sets += mad[3] == SET;
	if (log_file)
		log_request(request);
	made.bytes = memcpy(malloc(sizeof request), request, sizeof request);
	resolve(&made, request, header + MAD);
	if (!((struct ib_user_mad_hdr *)request)->timeout_ms) /* the kernel awaits no answer */
		return free(made.bytes), size;
	((struct ib_user_mad_hdr *)made.bytes)->length = made.size;
	if (smps_in_fabric > count.peak_smps)
		count.peak_smps = smps_in_fabric;
	for (at = &answers; *at && (*at)->due <= made.due;)
		at = &(*at)->next;
	made.next = *at;
	*at = memcpy(malloc(sizeof made), &made, sizeof made);
	return size;
}

ssize_t write(int fd, const void *buffer, size_t size)
{
	start();
	if (!is_umad(fd))
		return next_write(fd, buffer, size);
	if (size < header + MAD_HEADER + 12)
		return errno = EINVAL, -1;
	const uint8_t *mad = (const uint8_t *)buffer + header;
	if (is_manager && mad[1] == SA && size > header + MAD)
		store_table(mad, size - header);
	if (is_manager || mad[3] & RESPONSE)
		return next_write(fd, buffer, size);
	pthread_mutex_lock(&lock);
	ssize_t result = send_request(fd, buffer, size);
	pthread_mutex_unlock(&lock);
	return result;
}

static struct answer **first_for(int fd)
{
	struct answer **at = &answers;
	while (*at && (*at)->fd != fd)
		at = &(*at)->next;
	return at;
}

int close(int fd)
{
	start();
	if (is_umad(fd)) {
		pthread_mutex_lock(&lock);
		for (struct answer **at, *a; (a = *(at = first_for(fd)));)
			*at = a->next, free(a->bytes), free(a);
		pthread_mutex_unlock(&lock);
	}
	return next_close(fd);
}

/* umad2sim crashes on a request that comes before its agent is registered, so a test must know
 * when a server has begun to wait. */
static void announce(int fd)
{
	if (is_umad(fd) && starting_file)
		unlink(starting_file), starting_file = NULL;
}

ssize_t read(int fd, void *buffer, size_t room)
{
	start();
	announce(fd);
	if (!is_umad(fd) || is_manager)
		return next_read(fd, buffer, room);
	pthread_mutex_lock(&lock);
	struct answer **at = first_for(fd), *a = *at;
	ssize_t result = -1;
	if (!a) {
		if ((result = next_read(fd, buffer, room)) < 0)
			errno = EAGAIN, result = -1;
	} else if (a->due > now) {
		now++, errno = EAGAIN;
	} else if (a->size > room) {
		errno = room < header + MAD ? EINVAL : ENOSPC;
		if (errno == ENOSPC)
			memcpy(buffer, a->bytes, header + MAD);
	} else {
		memcpy(buffer, a->bytes, result = a->size);
		*at = a->next;
		free(a->bytes), free(a);
	}
	pthread_mutex_unlock(&lock);
	return result;
}

int poll(struct pollfd *fds, nfds_t n, int timeout_ms)
{
	start();
	struct pollfd *first = NULL;
	uint64_t due = UINT64_MAX;
	pthread_mutex_lock(&lock);
	for (nfds_t i = 0; i < n; i++) {
		struct answer *a = is_umad(fds[i].fd) ? *first_for(fds[i].fd) : NULL;
		if (a && a->due < due)
			due = a->due, first = &fds[i];
		fds[i].revents = 0;
		announce(fds[i].fd);
	}
	int arrives = first && (timeout_ms < 0 || due <= now + timeout_ms * 1000ull);
	if (arrives) {
		now = due > now ? due : now;
		first->revents = POLLIN;
	} else if (timeout_ms >= 0 && n && is_umad(fds[0].fd)) {
		now += timeout_ms * 1000ull + 1;
	}
	pthread_mutex_unlock(&lock);
	if (arrives)
		return 1;
	if (shares_clock && timeout_ms >= 0 && n && is_umad(fds[0].fd))
		return 0;
	return first ? usleep(timeout_ms * 1000) : next_poll(fds, n, timeout_ms);
}

/* With WIRE_CLOCK=1 the program's own deadlines run on the virtual clock too. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	if (!shares_clock || clock != CLOCK_MONOTONIC)
		return syscall(SYS_clock_gettime, clock, time);
	*time = (struct timespec){ 1000 + now / 1000000, now % 1000000 * 1000 };
	return 0;
}
