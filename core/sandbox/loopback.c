#include "core/sandbox/loopback.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>

#include "core/util/file.h"

#define DNS_PORT 53

static struct sockaddr_in address_of(uint32_t host_order, uint16_t port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(host_order),
	};
}

int loopback_raise(struct error *err)
{
	scoped_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_RUNNING };

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0)
		return error_errno(err, "bring up the loopback interface");
	return 0;
}

static int add_address(void)
{
	scoped_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	const struct sockaddr_in address = address_of(JAIL_ADDRESS, 0);
	struct ifreq request = { .ifr_name = "lo:1" };

	memcpy(&request.ifr_addr, &address, sizeof(address));
	return fd < 0 ? -1 : ioctl(fd, SIOCSIFADDR, &request);
}

/* This is the netlink form of `ip route add local default dev lo`. */
static int route_everything_here(void)
{
	scoped_fd int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	const struct {
		struct nlmsghdr header;
		struct rtmsg route;
		struct rtattr attribute;
		uint32_t device;
	} request = {
		.header = { .nlmsg_len = sizeof(request),
			    .nlmsg_type = RTM_NEWROUTE,
			    .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK },
		.route = { .rtm_family = AF_INET,
			   .rtm_table = RT_TABLE_LOCAL,
			   .rtm_protocol = RTPROT_BOOT,
			   .rtm_scope = RT_SCOPE_HOST,
			   .rtm_type = RTN_LOCAL },
		.attribute = { .rta_len = RTA_LENGTH(sizeof(uint32_t)), .rta_type = RTA_OIF },
		.device = if_nametoindex("lo"),
	};
	struct {
		struct nlmsghdr header;
		struct nlmsgerr result;
	} reply = { .result.error = -EBADMSG };

	if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0 ||
	    recv(fd, &reply, sizeof(reply), 0) < 0)
		return -1;
	errno = -reply.result.error;
	return reply.result.error ? -1 : 0;
}

static int open_socket(int type, struct sockaddr_in address)
{
	scoped_fd int fd = socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
		return -1;
	return take_fd(&fd);
}

/* The setting belongs to the jail's own network namespace. Without it, only ping fails. */
static void allow_ping(void)
{
	scoped_free char *range = xasprintf("%u %u", getegid(), getegid());

	file_write(AT_FDCWD, "/proc/sys/net/ipv4/ping_group_range", range, 0);
}

int loopback_set_up(int *dns, int *listener, int *icmp, struct error *err)
{
	if (loopback_raise(err) < 0)
		return -1;
	if (add_address() < 0 || route_everything_here() < 0)
		return error_errno(err, "route every address to loopback");
	allow_ping();
	*dns = open_socket(SOCK_DGRAM, address_of(ntohl(inet_addr(JAIL_DNS_ADDRESS)), DNS_PORT));
	*listener = open_socket(SOCK_STREAM, address_of(JAIL_ADDRESS, JAIL_GATEWAY_PORT));
	*icmp = socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_ICMP);
	if (*dns < 0 || *listener < 0 || *icmp < 0)
		return error_errno(err, "open the gateway's sockets");
	return 0;
}
