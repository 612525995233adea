#include "core/util/channel.h"

#include <string.h>
#include <sys/socket.h>

#include "core/util/file.h"

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(CHANNEL_FDS_MAX * sizeof(int))];
};

int channel_open(int ends[2])
{
	return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
}

int channel_send(int channel, const void *message, size_t size, const int *fds, size_t fd_count)
{
	union rights rights;
	struct iovec data = { (void *)message, size };
	struct msghdr packet = { .msg_iov = &data, .msg_iovlen = 1 };

	if (fd_count > CHANNEL_FDS_MAX)
		abort();
	if (fd_count) {
		memset(&rights, 0, sizeof(rights));
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		rights.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
		memcpy(rights.space + CMSG_LEN(0), fds, fd_count * sizeof(int));
		packet.msg_control = &rights;
		packet.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, &packet, MSG_NOSIGNAL | CHANNEL_MARK)) < 0 ? -1
											      : 0;
}

int channel_receive(int channel, void *message, size_t size, int *fds, size_t fd_count)
{
	union rights rights;
	struct iovec data = { message, size };
	struct msghdr packet = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	size_t received = 0;
	ssize_t length;
	bool whole;

	/*
	 * If the peer exits with a message unread, the kernel reports ECONNRESET once, ahead of
	 * anything that the peer sent. Its last message, which often says why, is still queued.
	 */
	do
		length = recvmsg(channel, &packet, MSG_CMSG_CLOEXEC);
	while (length < 0 && (errno == EINTR || errno == ECONNRESET));
	whole = (size_t)length == size && !(packet.msg_flags & MSG_TRUNC);
	for (size_t i = 0; i < fd_count; i++)
		fds[i] = -1;
	if (length < 0)
		return -1;
	if (CMSG_FIRSTHDR(&packet) && rights.header.cmsg_type == SCM_RIGHTS)
		received = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
	for (size_t i = 0; i < received; i++) {
		int fd;

		memcpy(&fd, rights.space + CMSG_LEN(0) + i * sizeof(int), sizeof(int));
		if (whole && i < fd_count)
			fds[i] = fd;
		else
			close(fd);
	}
	if (whole || !length)
		return whole;
	errno = EBADMSG;
	return -1;
}

int payload_write_with_tail(const struct schema *schema, const void *value, const char *tail)
{
	scoped_json *object = schema_to_json(schema, value, json_object());
	scoped_buffer text = { 0 };

	json_add_line(&text, object);
	buffer_add_text(&text, tail);
	return file_from_bytes(text.data, text.length);
}

int payload_write(const struct schema *schema, const void *value)
{
	return payload_write_with_tail(schema, value, "");
}

int payload_read_with_tail(const struct schema *schema, void *out, char **tail, int fd)
{
	scoped_buffer text = { 0 };
	scoped_json *object = NULL;
	size_t length;

	if (file_read_all(fd, &text, JSON_FILE_MAX) < 0)
		return -1;
	length = tail ? strcspn(buffer_text(&text), "\n") : text.length;
	object = json_parse_line(buffer_text(&text), length);
	if (!object) {
		errno = EBADMSG;
		return -1;
	}
	schema_from_json(schema, out, object);
	if (tail)
		*tail = xstrdup(text.data + MIN(length + 1, text.length));
	return 0;
}

int payload_read(const struct schema *schema, void *out, int fd)
{
	return payload_read_with_tail(schema, out, NULL, fd);
}

int socket_option(int socket, int name)
{
	int value = -1;

	getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

void socket_arm_reset(int socket)
{
	setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
}
