/* usage: flood CLASS LID COUNT [BYTES]
 * Sends COUNT seeded, malformed requests to a ping or sysstat server. After every few it sends a
 * good one, and fails unless that is answered. With BYTES it ends with one request of that length. */
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BURST = 8, GET = 0x01, SET = 0x02, TRAP = 0x05, GET_RESPONSE = 0x81 };

struct message {
	struct ib_user_mad_hdr header;
	uint8_t mad[256];
};

static int device;
static uint32_t tid; /* of the last request */

static void send_request(struct message *m, int class, int method, int timeout_ms, ssize_t size)
{
	static uint32_t count;
	tid = htobe32(++count);
	memcpy(m->mad, (uint8_t[]){ 1, class, 1, method }, 4);
	memcpy(m->mad + 12, &tid, sizeof tid);
	memcpy(m->mad + 37, (uint8_t[]){ 0x00, 0x14, 0x05 }, 3);
	m->header.timeout_ms = timeout_ms;
	if (write(device, m, size) != size)
		err(1, "write");
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: flood CLASS LID COUNT [BYTES]");
	int class = strtol(argv[1], NULL, 0), lid = atoi(argv[2]), count = atoi(argv[3]);
	struct ib_user_mad_reg_req2 agent = { .qpn = 1, .mgmt_class = class, .mgmt_class_version = 1, .oui = 0x1405, .rmpp_version = argc > 4 };
	device = open("/dev/infiniband/umad0", O_RDWR);
	if (device < 0 || ioctl(device, IB_USER_MAD_REGISTER_AGENT2, &agent))
		err(1, "umad0");
	const struct message blank = { { .id = agent.id, .qpn = htobe32(1), .qkey = htobe32(0x80010000), .lid = htobe16(lid) }, {} };

	for (int sent = 0; sent < count; sent += BURST) {
		struct message m = blank;
		for (int i = 0; i < BURST; i++) {
			for (size_t at = 4; at < sizeof m.mad; at++)
				m.mad[at] = rand();
			send_request(&m, class, (int[]){ GET, SET, TRAP, GET_RESPONSE }[i % 4], 0, sizeof m);
		}
		m = blank;
		m.mad[17] = 0x10;
		send_request(&m, class, GET, 20000, sizeof m);
		do /* The kernel passes on its own objections to the broken RMPP headers. */
			if (read(device, &m, sizeof m) < 0)
				err(1, "read");
		while (memcmp(m.mad + 12, &tid, sizeof tid));
		if (m.header.status || m.mad[3] != GET_RESPONSE || m.mad[4] || m.mad[5])
			errx(1, "no good reply after %d requests", sent);
	}
	if (argc > 4) {
		size_t size = sizeof blank + atoi(argv[4]);
		struct message *m = memcpy(calloc(1, size), &blank, sizeof blank);
		memset(m->mad + 24, 1, 3); /* RMPP: version 1, data, active */
		send_request(m, class, SET, 2000, size);
		poll(&(struct pollfd){ device, POLLIN, 0 }, 1, -1);
	}
}
