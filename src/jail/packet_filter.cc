#include "jail/packet_filter.h"

#include <netinet/in.h>  // Before the kernel's headers, which then leave its names alone.

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <string>

#include "jail/kernel_files.h"
#include "jail/netlink.h"

namespace stockade::jail {
namespace {

constexpr std::string_view kTable = "stockade";
constexpr uint16_t kLogGroup = 1;
constexpr uint32_t kLoggedBytes = 64;
constexpr uint32_t kLoopbackDevice = 1;
constexpr int kNatPriority = -100;

std::string Netfilter(unsigned type, uint16_t flags, uint8_t family, uint16_t resource,
                      const std::string& attributes = "") {
  return Request(static_cast<uint16_t>(type), flags,
                 BytesOf(nfgenmsg{family, NFNETLINK_V0, htons(resource)}) + attributes);
}

std::string Create(unsigned what, const std::string& attributes) {
  return Netfilter((NFNL_SUBSYS_NFTABLES << 8U) | what, NLM_F_CREATE | NLM_F_APPEND, NFPROTO_INET,
                   0, attributes);
}

// The steps of a rule. All of them use the first register.

std::string Step(std::string_view name, const std::string& attributes) {
  return Nested(NFTA_LIST_ELEM, Text(NFTA_EXPR_NAME, name) + Nested(NFTA_EXPR_DATA, attributes));
}

std::string Compare(nft_cmp_ops how, std::string_view value) {
  return Step("cmp", BigEndian(NFTA_CMP_SREG, NFT_REG_1) + BigEndian(NFTA_CMP_OP, how) +
                         Nested(NFTA_CMP_DATA, Attribute(NFTA_DATA_VALUE, value)));
}

std::string Is(nft_meta_keys key, uint8_t value) {
  return Step("meta", BigEndian(NFTA_META_DREG, NFT_REG_1) + BigEndian(NFTA_META_KEY, key)) +
         Compare(NFT_CMP_EQ, BytesOf(value));
}

std::string LoadHeader(uint32_t offset, uint32_t size) {
  return Step("payload", BigEndian(NFTA_PAYLOAD_DREG, NFT_REG_1) +
                             BigEndian(NFTA_PAYLOAD_BASE, NFT_PAYLOAD_NETWORK_HEADER) +
                             BigEndian(NFTA_PAYLOAD_OFFSET, offset) +
                             BigEndian(NFTA_PAYLOAD_LEN, size));
}

std::string Store(nft_registers place, const std::string& data) {
  return Step("immediate",
              BigEndian(NFTA_IMMEDIATE_DREG, place) + Nested(NFTA_IMMEDIATE_DATA, data));
}

std::string Verdict(uint32_t code) {
  return Store(NFT_REG_VERDICT, Nested(NFTA_DATA_VERDICT, BigEndian(NFTA_VERDICT_CODE, code)));
}

std::string RedirectTo(uint16_t port) {
  return Store(NFT_REG_1, Attribute(NFTA_DATA_VALUE, BytesOf(htons(port)))) +
         Step("redir", BigEndian(NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1));
}

std::string Log() { return Step("log", Attribute(NFTA_LOG_GROUP, BytesOf(htons(kLogGroup)))); }

std::string Rule(std::string_view chain, const std::string& steps) {
  return Create(NFT_MSG_NEWRULE, Text(NFTA_RULE_TABLE, kTable) + Text(NFTA_RULE_CHAIN, chain) +
                                     Nested(NFTA_RULE_EXPRESSIONS, steps));
}

// A chain on the way out, named for its type. It first lets pass what is for ::1 or 127.0.0.0/9.
// The upper half of 127.0.0.0/8 holds the agent's stand-in addresses.
std::string Chain(std::string_view type, int priority) {
  const std::string hook = BigEndian(NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT) +
                           BigEndian(NFTA_HOOK_PRIORITY, static_cast<uint32_t>(priority));
  return Create(NFT_MSG_NEWCHAIN, Text(NFTA_CHAIN_TABLE, kTable) + Text(NFTA_CHAIN_NAME, type) +
                                      Text(NFTA_CHAIN_TYPE, type) + Nested(NFTA_CHAIN_HOOK, hook)) +
         Rule(type, Is(NFT_META_NFPROTO, NFPROTO_IPV4) + LoadHeader(16, 4) +
                        Compare(NFT_CMP_GTE, BytesOf(htonl(0x7F000000))) +
                        Compare(NFT_CMP_LT, BytesOf(htonl(0x7F800000))) + Verdict(NF_ACCEPT)) +
         Rule(type, Is(NFT_META_NFPROTO, NFPROTO_IPV6) + LoadHeader(24, 16) +
                        Compare(NFT_CMP_EQ, BytesOf(in6addr_loopback)) + Verdict(NF_ACCEPT));
}

// A drop on the way out fails the sender's call at once, with EPERM. Any TCP that is left by then
// is a stray segment of a closed connection, and no attempt of the guest's.
std::string RuleSet(uint16_t port) {
  const std::string tcp = Is(NFT_META_L4PROTO, IPPROTO_TCP);
  return Netfilter(NFNL_MSG_BATCH_BEGIN, 0, AF_UNSPEC, NFNL_SUBSYS_NFTABLES) +
         Create(NFT_MSG_NEWTABLE, Text(NFTA_TABLE_NAME, kTable)) +  //
         Chain("nat", kNatPriority) +                               //
         Rule("nat", tcp + RedirectTo(port)) +                      //
         Chain("filter", 0) +                                       //
         Rule("filter", tcp + Verdict(NF_DROP)) +                   //
         Rule("filter", Log() + Verdict(NF_DROP)) +
         Netfilter(NFNL_MSG_BATCH_END, 0, AF_UNSPEC, NFNL_SUBSYS_NFTABLES);
}

std::string Subscription() {
  const nfulnl_msg_config_mode mode{htonl(kLoggedBytes), NFULNL_COPY_PACKET, 0};
  return Netfilter((NFNL_SUBSYS_ULOG << 8U) | NFULNL_MSG_CONFIG, 0, AF_UNSPEC, kLogGroup,
                   Attribute(NFULA_CFG_CMD, BytesOf(nfulnl_msg_config_cmd{NFULNL_CFG_CMD_BIND})) +
                       Attribute(NFULA_CFG_MODE, BytesOf(mode)) + BigEndian(NFULA_CFG_QTHRESH, 1));
}

// Without a route the kernel would refuse a packet before any rule saw it.
std::string RouteAllToLoopback(uint8_t family, uint8_t type, const std::string& source) {
  const rtmsg route{.rtm_family = family,
                    .rtm_table = RT_TABLE_MAIN,
                    .rtm_protocol = RTPROT_STATIC,
                    .rtm_scope = RT_SCOPE_LINK,
                    .rtm_type = type};
  return Request(RTM_NEWROUTE, NLM_F_CREATE,
                 BytesOf(route) + Attribute(RTA_OIF, BytesOf(kLoopbackDevice)) +
                     Attribute(RTA_PREFSRC, source));
}

}  // namespace

Result<Fd> FilterPackets(uint16_t port) {
  Fd log(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER));
  if (!Ask(log, Subscription()) || !Ask(log, RuleSet(port))) return Fd();
  const int on = 1;
  setsockopt(log.get(), SOL_NETLINK, NETLINK_NO_ENOBUFS, &on, sizeof on);

  const Fd routes(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (!Ask(routes, RouteAllToLoopback(AF_INET, RTN_UNICAST, BytesOf(htonl(INADDR_LOOPBACK))))) {
    return Cannot("route packets to loopback");
  }
  // The kernel may have no IPv6, and takes any but a local route to loopback for a refusal.
  Ask(routes, RouteAllToLoopback(AF_INET6, RTN_LOCAL, BytesOf(in6addr_loopback)));
  return log;
}

}  // namespace stockade::jail
