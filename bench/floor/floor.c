// The floor: a server's reads and writes with no logic between them. Linux only.
//
//   floor PORT WRITES_PER_1000 FRAME_BYTES
//
// It reads whatever arrives and sends each command straight back. On each tick it writes one
// frame of FRAME_BYTES to WRITES_PER_1000 of every thousand connections.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
  MAX_FILES = 65536,
  TICK_NS = 50 * 1000 * 1000,
  PHASES = 10,  // the connections take turns, so that a tick is not one long burst
  WHOLE_BINARY = 0x82,
};

static struct {
  unsigned char upgraded;
  unsigned short credit;  // towards its next write, in thousandths
} connections[MAX_FILES];
static int files;  // one past the highest descriptor

static void put(int fd, const void *bytes, size_t size) { send(fd, bytes, size, MSG_NOSIGNAL); }

static void watch(int epoll, int fd) {
  struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
  if (fd >= MAX_FILES || epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event)) err(1, "watch");
  if (fd >= files) files = fd + 1;
}

static void answer_http(int fd, const unsigned char *request, size_t size) {
  static const char upgraded[] = "HTTP/1.1 101 Switching Protocols\r\n\r\n\x82\x08........";
  static const char ready[] = "HTTP/1.1 204 No Content\r\n\r\n";
  connections[fd].upgraded = memmem(request, size, "websocket", 9) != NULL;
  connections[fd].credit = rand() % 1000;
  const char *answer = connections[fd].upgraded ? upgraded : ready;
  put(fd, answer, strlen(answer));
}

// The generator's frames are short and masked, and on loopback each write arrives whole.
static void echo_commands(int fd, unsigned char *frame, const unsigned char *end) {
  while (frame + 6 <= end) {
    size_t size = frame[1] & 0x7f;
    unsigned char *message = frame + 6;
    if (message + size > end) return;
    for (size_t i = 0; i < size; i++) message[i] ^= frame[2 + i % 4];
    if (size >= 8 && !memcmp(message + 4, "DVL1", 4)) {
      message[-2] = WHOLE_BINARY;
      message[-1] = size;
      put(fd, message - 2, size + 2);
    }
    frame = message + size;
  }
}

static void on_readable(int fd) {
  static unsigned char buffer[65536];
  ssize_t size = read(fd, buffer, sizeof buffer);
  if (size <= 0) {
    connections[fd].upgraded = 0;
    close(fd);
  } else if (connections[fd].upgraded) {
    echo_commands(fd, buffer, buffer + size);
  } else {
    answer_http(fd, buffer, size);
  }
}

static void tick(int phase, int writes_per_1000, const unsigned char *frame, size_t size) {
  for (int fd = phase; fd < files; fd += PHASES) {
    if (connections[fd].upgraded && (connections[fd].credit += writes_per_1000) >= 1000) {
      connections[fd].credit -= 1000;
      put(fd, frame, size);
    }
  }
}

int main(int argc, char **argv) {
  if (argc != 4) errx(2, "usage: floor PORT WRITES_PER_1000 FRAME_BYTES");
  int writes_per_1000 = atoi(argv[2]), size = atoi(argv[3]);
  if (writes_per_1000 < 0 || writes_per_1000 > 1000 || size < 12 || size > 65535)
    errx(2, "WRITES_PER_1000 is 0 to 1000, and FRAME_BYTES 12 to 65535");
  static unsigned char frame[65535] = {WHOLE_BINARY, 126};
  frame[2] = (size - 4) >> 8;
  frame[3] = (size - 4) & 0xff;

  struct sockaddr_in address = {.sin_family = AF_INET,
                                .sin_port = htons(atoi(argv[1])),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), on = 1;
  setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // accepted sockets inherit it
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 4096))
    err(1, "listen");
  int timer = timerfd_create(CLOCK_MONOTONIC, 0), epoll = epoll_create1(0);
  struct timespec period = {.tv_nsec = TICK_NS / PHASES};
  timerfd_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
  watch(epoll, listener);
  watch(epoll, timer);

  for (int phase = 0;;) {
    struct epoll_event events[1024];
    int count = epoll_wait(epoll, events, 1024, -1);
    for (int i = 0; i < count; i++) {
      int fd = events[i].data.fd;
      uint64_t due;
      if (fd == listener) {
        while ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0) watch(epoll, fd);
      } else if (fd != timer) {
        on_readable(fd);
      } else if (read(timer, &due, sizeof due) > 0) {
        for (; due; due--, phase = (phase + 1) % PHASES) tick(phase, writes_per_1000, frame, size);
      }
    }
  }
}
