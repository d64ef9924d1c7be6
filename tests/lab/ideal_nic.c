// An infinitely fast InfiniBand NIC, for measuring what a benchmark itself costs per operation.
//
//   cc -O2 -shared -fPIC ideal_nic.c -o ideal_nic.so
//   LD_PRELOAD=$PWD/ideal_nic.so PROGRAM ...
//
// Offers ideal0 and ideal1. Every work request completes as it is posted, receives included, and
// no data moves. Send queue depth, completion queue depth and the inline limit are enforced as on
// hardware. With IDEAL_NIC_LOG=FILE, each destroyed queue pair appends "operations bytes" to FILE:
// a count that owes nothing to the program's own.
#define _GNU_SOURCE
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#undef ibv_query_port
#undef ibv_reg_mr

enum { DEVICES = 2, MAX_INLINE = 220, MAX_DEPTH = 32768, MAX_CQE = 4194303 };

struct qp {
  struct ibv_qp_ex ex;
  struct ibv_qp_cap cap;
  uint64_t posted, retired, bytes;
  int signal_all, failed;
};
struct cqe {
  uint64_t wr_id, retires;
  struct qp* qp;
  uint32_t opcode, length;
};
struct cq {
  struct ibv_cq_ex ex;
  struct cqe *ring, *current;
  uint64_t head, tail, mask;
};

static struct ibv_device devices[DEVICES];
static uint32_t next_number = 1;
static uint32_t number(void) { return __atomic_fetch_add(&next_number, 1, __ATOMIC_RELAXED); }
#define NEW(type) ((type*)calloc(1, sizeof(type)))

// Data path

static inline void complete(struct ibv_cq* base, struct cqe entry) {
  struct cq* cq = (struct cq*)base;
  if (cq->tail - cq->head > cq->mask) {
    fputs("ideal_nic: completion queue overrun\n", stderr);
    abort();
  }
  cq->ring[cq->tail++ & cq->mask] = entry;
}

static inline int submit(struct qp* qp, uint64_t wr_id, unsigned flags, uint32_t opcode) {
  if (qp->posted - qp->retired >= qp->cap.max_send_wr) return ENOMEM;
  ++qp->posted;
  if (qp->signal_all || (flags & IBV_SEND_SIGNALED))
    complete(qp->ex.qp_base.send_cq, (struct cqe){wr_id, qp->posted, qp, opcode, 0});
  return 0;
}

static inline struct cqe* take(struct cq* cq) {
  if (cq->head == cq->tail) return NULL;
  struct cqe* entry = &cq->ring[cq->head++ & cq->mask];
  if (entry->retires) entry->qp->retired = entry->retires;
  return entry;
}

static int post_send(struct ibv_qp* base, struct ibv_send_wr* wr, struct ibv_send_wr** bad) {
  static const uint8_t completion_of[] = {IBV_WC_RDMA_WRITE, IBV_WC_RDMA_WRITE, IBV_WC_SEND,
                                          IBV_WC_SEND,       IBV_WC_RDMA_READ,  IBV_WC_COMP_SWAP,
                                          IBV_WC_FETCH_ADD};
  struct qp* qp = (struct qp*)base;
  for (; wr; wr = wr->next) {
    uint64_t length = 0;
    for (int i = 0; i < wr->num_sge; ++i) length += wr->sg_list[i].length;
    int error = (wr->send_flags & IBV_SEND_INLINE) && length > qp->cap.max_inline_data
                    ? ENOMEM
                    : submit(qp, wr->wr_id, wr->send_flags, completion_of[wr->opcode]);
    if (error) return *bad = wr, error;
    qp->bytes += length;
  }
  return 0;
}

static int post_recv(struct ibv_qp* qp, struct ibv_recv_wr* wr, struct ibv_recv_wr** bad) {
  for (; wr; wr = wr->next)
    complete(qp->recv_cq, (struct cqe){wr->wr_id, 0, (struct qp*)qp, IBV_WC_RECV,
                                       wr->num_sge ? wr->sg_list[0].length : 0});
  return 0;
}

static int poll_cq(struct ibv_cq* cq, int most, struct ibv_wc* wc) {
  int count = 0;
  for (struct cqe* entry; count < most && (entry = take((struct cq*)cq)); ++count)
    wc[count] = (struct ibv_wc){.wr_id = entry->wr_id,
                                .opcode = entry->opcode,
                                .byte_len = entry->length,
                                .qp_num = entry->qp->ex.qp_base.qp_num};
  return count;
}

static int next_poll(struct ibv_cq_ex* ex) {
  struct cq* cq = (struct cq*)ex;
  if (!(cq->current = take(cq))) return ENOENT;
  ex->wr_id = cq->current->wr_id;
  return 0;
}
static int start_poll(struct ibv_cq_ex* ex, struct ibv_poll_cq_attr* attr) { return next_poll(ex); }
static void end_poll(struct ibv_cq_ex* ex) {}
static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex* ex) {
  return ((struct cq*)ex)->current->opcode;
}
static uint32_t read_byte_len(struct ibv_cq_ex* ex) { return ((struct cq*)ex)->current->length; }
static uint32_t read_qp_num(struct ibv_cq_ex* ex) {
  return ((struct cq*)ex)->current->qp->ex.qp_base.qp_num;
}
static uint32_t read_zero(struct ibv_cq_ex* ex) { return 0; }

static inline void build(struct ibv_qp_ex* ex, uint32_t opcode) {
  struct qp* qp = (struct qp*)ex;
  qp->failed |= submit(qp, ex->wr_id, ex->wr_flags, opcode);
}
static void wr_start(struct ibv_qp_ex* ex) { ((struct qp*)ex)->failed = 0; }
static int wr_complete(struct ibv_qp_ex* ex) { return ((struct qp*)ex)->failed; }
static void wr_send(struct ibv_qp_ex* ex) { build(ex, IBV_WC_SEND); }
static void wr_send_imm(struct ibv_qp_ex* ex, __be32 imm) { build(ex, IBV_WC_SEND); }
static void wr_write(struct ibv_qp_ex* ex, uint32_t key, uint64_t at) {
  build(ex, IBV_WC_RDMA_WRITE);
}
static void wr_write_imm(struct ibv_qp_ex* ex, uint32_t key, uint64_t at, __be32 imm) {
  build(ex, IBV_WC_RDMA_WRITE);
}
static void wr_read(struct ibv_qp_ex* ex, uint32_t key, uint64_t at) {
  build(ex, IBV_WC_RDMA_READ);
}
static void wr_add(struct ibv_qp_ex* ex, uint32_t key, uint64_t at, uint64_t add) {
  build(ex, IBV_WC_FETCH_ADD);
}
static void wr_swap(struct ibv_qp_ex* ex, uint32_t key, uint64_t at, uint64_t old, uint64_t new) {
  build(ex, IBV_WC_COMP_SWAP);
}
static void wr_ud(struct ibv_qp_ex* ex, struct ibv_ah* ah, uint32_t qpn, uint32_t qkey) {}
static void wr_sge(struct ibv_qp_ex* ex, uint32_t key, uint64_t at, uint32_t length) {
  ((struct qp*)ex)->bytes += length;
}
static void wr_sges(struct ibv_qp_ex* ex, size_t count, const struct ibv_sge* list) {
  while (count--) ((struct qp*)ex)->bytes += list[count].length;
}
static void wr_inline(struct ibv_qp_ex* ex, void* data, size_t length) {
  struct qp* qp = (struct qp*)ex;
  if (length > qp->cap.max_inline_data) qp->failed = ENOMEM;
  qp->bytes += length;
}

// Queues

static struct ibv_cq_ex* create_cq_ex(struct ibv_context* context,
                                      struct ibv_cq_init_attr_ex* attr) {
  if (attr->cqe > MAX_CQE) return errno = EINVAL, NULL;
  struct cq* cq = NEW(struct cq);
  while (cq->mask < attr->cqe) cq->mask = cq->mask * 2 + 1;
  cq->ring = calloc(cq->mask + 1, sizeof *cq->ring);
  cq->ex = (struct ibv_cq_ex){.context = context,
                              .channel = attr->channel,
                              .cqe = (int)cq->mask,
                              .start_poll = start_poll,
                              .next_poll = next_poll,
                              .end_poll = end_poll,
                              .read_opcode = read_opcode,
                              .read_byte_len = read_byte_len,
                              .read_qp_num = read_qp_num,
                              .read_vendor_err = read_zero,
                              .read_imm_data = read_zero,
                              .read_wc_flags = read_zero,
                              .read_src_qp = read_zero};
  return &cq->ex;
}

struct ibv_cq* ibv_create_cq(struct ibv_context* context, int cqe, void* user,
                             struct ibv_comp_channel* channel, int vector) {
  return (struct ibv_cq*)create_cq_ex(
      context, &(struct ibv_cq_init_attr_ex){.cqe = cqe, .channel = channel});
}

int ibv_destroy_cq(struct ibv_cq* cq) { return free(((struct cq*)cq)->ring), free(cq), 0; }

struct ibv_qp* ibv_create_qp(struct ibv_pd* pd, struct ibv_qp_init_attr* attr) {
  if (attr->cap.max_send_wr > MAX_DEPTH || attr->cap.max_inline_data > MAX_INLINE)
    return errno = EINVAL, NULL;
  struct qp* qp = NEW(struct qp);
  qp->cap = attr->cap;
  qp->signal_all = attr->sq_sig_all;
  qp->ex = (struct ibv_qp_ex){.qp_base = {.context = pd->context,
                                          .qp_context = attr->qp_context,
                                          .pd = pd,
                                          .send_cq = attr->send_cq,
                                          .recv_cq = attr->recv_cq,
                                          .qp_num = number(),
                                          .qp_type = attr->qp_type},
                              .wr_start = wr_start,
                              .wr_complete = wr_complete,
                              .wr_send = wr_send,
                              .wr_send_imm = wr_send_imm,
                              .wr_rdma_write = wr_write,
                              .wr_rdma_write_imm = wr_write_imm,
                              .wr_rdma_read = wr_read,
                              .wr_atomic_fetch_add = wr_add,
                              .wr_atomic_cmp_swp = wr_swap,
                              .wr_set_ud_addr = wr_ud,
                              .wr_set_sge = wr_sge,
                              .wr_set_sge_list = wr_sges,
                              .wr_set_inline_data = wr_inline};
  return &qp->ex.qp_base;
}

static struct ibv_qp* create_qp_ex(struct ibv_context* context, struct ibv_qp_init_attr_ex* attr) {
  return ibv_create_qp(attr->pd, (struct ibv_qp_init_attr*)attr);
}

struct ibv_qp_ex* ibv_qp_to_qp_ex(struct ibv_qp* qp) {
  return (struct ibv_qp_ex*)qp;
}

int ibv_modify_qp(struct ibv_qp* qp, struct ibv_qp_attr* attr, int mask) {
  if (mask & IBV_QP_STATE) qp->state = attr->qp_state;
  return 0;
}

int ibv_query_qp(struct ibv_qp* qp, struct ibv_qp_attr* attr, int mask,
                 struct ibv_qp_init_attr* init) {
  *attr = (struct ibv_qp_attr){
      .qp_state = qp->state, .path_mtu = IBV_MTU_4096, .cap = ((struct qp*)qp)->cap};
  *init = (struct ibv_qp_init_attr){.cap = attr->cap, .qp_type = qp->qp_type};
  return 0;
}

int ibv_query_qp_data_in_order(struct ibv_qp* qp, enum ibv_wr_opcode op, uint32_t flags) {
  return 0;
}

int ibv_query_ece(struct ibv_qp* qp, struct ibv_ece* ece) { return EOPNOTSUPP; }
int ibv_set_ece(struct ibv_qp* qp, struct ibv_ece* ece) { return EOPNOTSUPP; }

int ibv_destroy_qp(struct ibv_qp* base) {
  struct qp* qp = (struct qp*)base;
  const char* path = getenv("IDEAL_NIC_LOG");
  FILE* log = path ? fopen(path, "a") : NULL;
  if (log) fprintf(log, "%lu %lu\n", qp->posted, qp->bytes), fclose(log);
  return free(qp), 0;
}

// Not modelled. Left to libibverbs, these would crash on a context that it did not make.
struct ibv_srq* ibv_create_srq(struct ibv_pd* pd, struct ibv_srq_init_attr* attr) {
  return errno = EOPNOTSUPP, NULL;
}
struct ibv_comp_channel* ibv_create_comp_channel(struct ibv_context* context) {
  return errno = EOPNOTSUPP, NULL;
}

// Memory and addresses

struct ibv_pd* ibv_alloc_pd(struct ibv_context* context) {
  struct ibv_pd* pd = NEW(struct ibv_pd);
  return pd->context = context, pd;
}
int ibv_dealloc_pd(struct ibv_pd* pd) { return free(pd), 0; }

struct ibv_mr* ibv_reg_mr_iova2(struct ibv_pd* pd, void* at, size_t length, uint64_t iova,
                                unsigned access) {
  struct ibv_mr* mr = NEW(struct ibv_mr);
  uint32_t key = number();
  *mr = (struct ibv_mr){
      .context = pd->context, .pd = pd, .addr = at, .length = length, .lkey = key, .rkey = key};
  return mr;
}
struct ibv_mr* ibv_reg_mr(struct ibv_pd* pd, void* at, size_t length, int access) {
  return ibv_reg_mr_iova2(pd, at, length, 0, access);
}
int ibv_dereg_mr(struct ibv_mr* mr) { return free(mr), 0; }

struct ibv_ah* ibv_create_ah(struct ibv_pd* pd, struct ibv_ah_attr* attr) {
  return NEW(struct ibv_ah);
}
int ibv_destroy_ah(struct ibv_ah* ah) { return free(ah), 0; }

// Devices

static int index_of(struct ibv_context* context) { return (int)(context->device - devices); }

__be64 ibv_get_device_guid(struct ibv_device* device) { return htobe64(1 + (device - devices)); }
const char* ibv_get_device_name(struct ibv_device* device) { return device->name; }
int ibv_get_device_index(struct ibv_device* device) { return -1; }
void ibv_free_device_list(struct ibv_device** list) { free(list); }

struct ibv_device** ibv_get_device_list(int* count) {
  struct ibv_device** list = calloc(DEVICES + 1, sizeof(struct ibv_device*));
  for (int i = 0; i < DEVICES; ++i) {
    devices[i].node_type = IBV_NODE_CA;
    devices[i].transport_type = IBV_TRANSPORT_IB;
    snprintf(devices[i].name, sizeof devices[i].name, "ideal%d", i);
    snprintf(devices[i].ibdev_path, sizeof devices[i].ibdev_path, "/sys/class/infiniband/ideal%d",
             i);
    list[i] = &devices[i];
  }
  if (count) *count = DEVICES;
  return list;
}

int ibv_query_device(struct ibv_context* context, struct ibv_device_attr* attr) {
  *attr = (struct ibv_device_attr){.fw_ver = "0",
                                   .node_guid = ibv_get_device_guid(context->device),
                                   .max_mr_size = ~0ull,
                                   .max_qp = 131072,
                                   .max_qp_wr = MAX_DEPTH,
                                   .max_sge = 30,
                                   .max_cq = 1 << 24,
                                   .max_cqe = MAX_CQE,
                                   .max_mr = 1 << 24,
                                   .max_pd = 1 << 23,
                                   .max_ah = 1 << 30,
                                   .max_qp_rd_atom = 16,
                                   .max_qp_init_rd_atom = 16,
                                   .atomic_cap = IBV_ATOMIC_HCA,
                                   .max_pkeys = 1,
                                   .phys_port_cnt = 1};
  return 0;
}

static int query_device_ex(struct ibv_context* context,
                           const struct ibv_query_device_ex_input* input,
                           struct ibv_device_attr_ex* attr, size_t size) {
  memset(attr, 0, size);
  return ibv_query_device(context, &attr->orig_attr);
}

static int query_port(struct ibv_context* context, uint8_t port, struct ibv_port_attr* attr,
                      size_t size) {
  const struct ibv_port_attr ndr = {.state = IBV_PORT_ACTIVE,
                                    .max_mtu = IBV_MTU_4096,
                                    .active_mtu = IBV_MTU_4096,
                                    .gid_tbl_len = 1,
                                    .max_msg_sz = 1 << 30,
                                    .pkey_tbl_len = 1,
                                    .lid = 1 + index_of(context),
                                    .sm_lid = 1,
                                    .active_width = 2,
                                    .active_speed = 128,
                                    .phys_state = 5,
                                    .link_layer = IBV_LINK_LAYER_INFINIBAND};
  memset(attr, 0, size);
  memcpy(attr, &ndr, size < sizeof ndr ? size : sizeof ndr);
  return port == 1 ? 0 : EINVAL;
}

int ibv_query_port(struct ibv_context* context, uint8_t port, struct _compat_ibv_port_attr* attr) {
  return query_port(context, port, (struct ibv_port_attr*)attr,
                    offsetof(struct ibv_port_attr, flags));
}

int ibv_query_gid(struct ibv_context* context, uint8_t port, int index, union ibv_gid* gid) {
  *gid = (union ibv_gid){.raw = {0xfe, 0x80, [15] = 1 + index_of(context)}};
  return index == 0 ? 0 : -1;
}

int _ibv_query_gid_ex(struct ibv_context* context, uint32_t port, uint32_t index,
                      struct ibv_gid_entry* entry, uint32_t flags, size_t size) {
  *entry =
      (struct ibv_gid_entry){.gid_index = index, .port_num = port, .gid_type = IBV_GID_TYPE_IB};
  return ibv_query_gid(context, port, index, &entry->gid) ? EINVAL : 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context* context, struct ibv_gid_entry* entries,
                             size_t most, uint32_t flags, size_t size) {
  return most && !_ibv_query_gid_ex(context, 1, 0, entries, 0, size) ? 1 : -EINVAL;
}

int ibv_query_pkey(struct ibv_context* context, uint8_t port, int index, __be16* pkey) {
  return *pkey = 0xffff, 0;
}
int ibv_get_async_event(struct ibv_context* context, struct ibv_async_event* event) {
  uint64_t never;
  return (void)!read(context->async_fd, &never, sizeof never), -1;
}

struct ibv_context* ibv_open_device(struct ibv_device* device) {
  struct verbs_context* verbs = NEW(struct verbs_context);
  *verbs = (struct verbs_context){
      .query_port = query_port,
      .query_device_ex = query_device_ex,
      .create_cq_ex = create_cq_ex,
      .create_qp_ex = create_qp_ex,
      .sz = sizeof *verbs,
      .context = {.device = device,
                  .cmd_fd = -1,
                  .async_fd = eventfd(0, EFD_CLOEXEC),
                  .num_comp_vectors = 1,
                  .abi_compat = __VERBS_ABI_IS_EXTENDED,
                  .ops = {.post_send = post_send, .post_recv = post_recv, .poll_cq = poll_cq}}};
  return &verbs->context;
}

int ibv_close_device(struct ibv_context* context) {
  return close(context->async_fd), free(verbs_get_ctx(context)), 0;
}
