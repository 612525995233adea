/* A byte of options, a proxy's URL on one line, and then what the proxy replies. */
#include "core/net/proxy_handshake.h"
#include "tests/fuzz/support.h"

void fuzz_set_up(void)
{
}

void fuzz_one(struct bytes input)
{
	static const struct endpoint targets[] = { { "a.org", 443 },
						   { "10.0.0.1", 22 },
						   { "fd00::1", 80 } };
	const unsigned int options = take_byte(&input);
	scoped_free char *url = bytes_copy(take_line(&input));
	scoped(proxy_handshake_free) struct proxy_handshake handshake = { 0 };
	scoped(proxy_free) struct proxy proxy = { 0 };

	if (proxy_parse(&proxy, "all_proxy", url, &ignored) < 0)
		return;
	proxy_handshake_start(&handshake, &proxy, &targets[options % ARRAY_SIZE(targets)]);
	while (handshake.wanted) {
		const struct bytes piece = take_bytes(&input, options & 16 ? 1 : handshake.wanted);

		require(handshake.wanted <= PROXY_WANTED_MAX && handshake.in.length <= 8192);
		if (proxy_handshake_feed(&handshake, piece.data, piece.length, &ignored) < 0)
			return;
	}
}
