/* usage: relay COMMAND [ARG...]
 *
 * Runs COMMAND, which is Wine with a Windows program, and exits as it does. Meanwhile it carries
 * the MADs of the stand-in library to the simulated fabric, through Debian's libibumad. */
#include <arpa/inet.h>
#include <infiniband/umad.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "relay.h"

enum { LONGEST_MAD = 1 << 24 };

static int listener;

static void require(int holds, const char *what)
{
	if (!holds) {
		perror(what);
		exit(125);
	}
}

static void tell(int peer, const void *bytes, size_t size)
{
	/* A program may end with a request in flight. */
	send(peer, bytes, size, MSG_NOSIGNAL);
}

static void describe(int peer)
{
	struct relay_device device = { 0 };
	umad_ca_t ca;

	require(umad_get_ca(NULL, &ca) == 0, "relay: umad_get_ca");
	const umad_port_t *port = ca.ports[1];
	strcpy(device.name, ca.ca_name);
	strcpy(device.model, ca.ca_type);
	strcpy(device.firmware, ca.fw_ver);
	strcpy(device.hardware, ca.hw_ver);
	device.node_guid = ca.node_guid;
	device.system_guid = ca.system_guid;
	device.gid_prefix = port->gid_prefix;
	device.port_guid = port->port_guid;
	device.lid = port->base_lid;
	device.lmc = port->lmc;
	device.sm_lid = port->sm_lid;
	device.sm_sl = port->sm_sl;
	device.state = port->state;
	device.physical_state = port->phys_state;
	device.rate = port->rate;
	for (; device.pkey_count < port->pkeys_size && device.pkey_count < 16; device.pkey_count++)
		device.pkeys[device.pkey_count] = port->pkeys[device.pkey_count];
	umad_release_ca(&ca);
	tell(peer, &device, sizeof device);
}

static void exchange(int peer, struct relay_message *message)
{
	static int port = -1, agents[256], has_agent[256];
	static void *umad;

	if (port < 0) {
		require((port = umad_open_port(NULL, 0)) >= 0, "relay: umad_open_port");
		umad = umad_alloc(1, umad_size() + LONGEST_MAD);
	}
	uint8_t *mad = umad_get_mad(umad);
	memset(umad, 0, umad_size() + 256);
	require(recv(peer, mad, message->length, MSG_WAITALL) == message->length, "relay: recv");
	uint8_t class = mad[1];
	if (!has_agent[class])
		agents[class] = umad_register(port, class, mad[2], class == 3, NULL);
	has_agent[class] = 1;
	umad_set_addr_net(umad, message->lid, message->qpn, message->sl, message->qkey);
	umad_set_pkey(umad, message->pkey_index);
	require(umad_send(port, agents[class], umad, message->length, message->timeout_ms, message->retries) == 0,
		"relay: umad_send");

	/* On the clock of wire.c, the answer or the timeout comes at once. */
	int length = LONGEST_MAD;
	if (!message->timeout_ms || umad_recv(port, umad, &length, -1) < 0 || umad_status(umad))
		length = 0;
	message->length = length;
	static uint8_t answer[sizeof *message + LONGEST_MAD];
	memcpy(answer, message, sizeof *message);
	memcpy(answer + sizeof *message, mad, length);
	tell(peer, answer, sizeof *message + length);
}

static void stop_listening(int signal)
{
	(void)signal;
	shutdown(listener, SHUT_RDWR);
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof address;
	char number[8];
	int status;

	require(argc > 1, "usage: relay COMMAND [ARG...]");
	listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	require(!bind(listener, (void *)&address, size) && !listen(listener, 1) &&
		!getsockname(listener, (void *)&address, &size), "relay: listen");
	snprintf(number, sizeof number, "%u", ntohs(address.sin_port));
	signal(SIGCHLD, stop_listening);
	pid_t child = fork();
	if (child == 0) {
		setenv(RELAY_PORT_VARIABLE, number, 1);
		unsetenv("LD_PRELOAD");
		execvp(argv[1], argv + 1);
		perror(argv[1]);
		_exit(125);
	}

	struct relay_message message;
	int peer = accept(listener, NULL, NULL);
	while (peer >= 0 && recv(peer, &message, sizeof message, MSG_WAITALL) == sizeof message) {
		if (message.operation == RELAY_DESCRIBE)
			describe(peer);
		else
			exchange(peer, &message);
	}
	require(waitpid(child, &status, 0) == child, "relay: waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
