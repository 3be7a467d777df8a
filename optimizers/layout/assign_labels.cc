// Step 2: spreads which axis is which, from the ops that say so, through the rules.

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include <absl/algorithm/container.h>

#include "optimizers/layout/plan.h"

namespace grapnel::layout {
namespace {

using Kind = LayoutPart::Kind;

// A unit takes the first label that fits it, so the better evidence goes first.
enum Evidence : int {
  kConvolution,  // From an op with a `data_format`, along images.
  kOtherOp,      // From a bias or an op that only takes channels last.
  kShapeVector,  // Along shape vectors.
  kGuess,        // It leaves a choice, as for an axis that a Pack adds before the spatial ones.
  kNumEvidence,
};

struct Offer {
  int port;
  Label label;
};

AxisRoles RolesAt(const Port& port, const AxisRoles& roles) {
  AxisRoles at;
  for (const int8_t axis : port.axes) at.push_back(roles[axis]);
  return at;
}

AxisRoles Spell(Label label, int rank) {
  AxisRoles roles;
  for (int axis = 0; axis < rank; ++axis) roles.push_back(label.RoleOf(axis, rank));
  return roles;
}

bool Agree(const AxisRoles& known, const AxisRoles& roles) {
  return absl::c_equal(known, roles,
                       [](AxisRole a, AxisRole b) { return a == AxisRole::kUnknown || a == b; });
}

// The ways to fill in the unknown roles of a port, those with more leading axes first.
std::vector<AxisRoles> Completions(const AxisRoles& known, bool channels_first) {
  const int rank = static_cast<int>(known.size());
  const bool has_channel = absl::c_linear_search(known, AxisRole::kChannel);
  std::vector<AxisRoles> completions;
  for (int spatial = 0; spatial <= rank - (has_channel ? 1 : 0); ++spatial) {
    AxisRoles roles(rank - spatial, AxisRole::kLeading);
    roles.resize(rank, AxisRole::kSpatial);
    if (has_channel) roles = Spell({static_cast<int8_t>(spatial), channels_first}, rank);
    if (Agree(known, roles)) completions.push_back(roles);
  }
  return completions;
}

bool StaysARange(const Axes& elements, Label label, int rank) {
  for (size_t i = 1; i < elements.size(); ++i) {
    if (label.FlipAxis(elements[i], rank) != label.FlipAxis(elements[i - 1], rank) + 1)
      return false;
  }
  return true;
}

class Labeller {
 public:
  explicit Labeller(Plan& plan) : plan_(plan), has_spread_(plan.values.size()) {}

  void Run() {
    for (Unit& unit : plan_.units) {
      if (unit.kind != Kind::kFormatted && unit.kind != Kind::kBias && unit.kind != Kind::kFixed) {
        continue;
      }
      const std::optional<Label> label = LabelOf(RolesAt(plan_.ports[unit.first_port], unit.roles));
      if (label)
        Take({unit.first_port, *label}, unit.kind == Kind::kFormatted ? kConvolution : kOtherOp);
    }
    Drain();
    // Where no op says which axis is the channel, a transpose that moves one from end to end does.
    std::vector<Offer> flips;
    for (const Unit& unit : plan_.units) {
      if (unit.kind != Kind::kTranspose || plan_.ports[unit.first_port].rank() < 3) continue;
      if (const auto label = LabelThatItFlips(unit)) flips.push_back({unit.first_port, *label});
    }
    // One that swaps just two axes does not say which of them is the channel, so it goes last.
    absl::c_stable_sort(flips, [](Offer a, Offer b) { return a.label.spatial > b.label.spatial; });
    for (const Offer flip : flips) {
      if (plan_.units[plan_.ports[flip.port].unit].is_labelled) continue;
      Take(flip, kGuess);
      Drain();
    }
  }

 private:
  std::optional<Label> LabelThatItFlips(const Unit& transpose) const {
    const Port& in = plan_.ports[transpose.first_port];
    for (int count = 1; count < in.rank(); ++count) {
      const auto spatial = static_cast<int8_t>(count);
      for (const Label label : {Label{spatial, false}, Label{spatial, true}}) {
        const Axes flipped = Permuted(in.axes, label.Flip(in.rank()));
        if (flipped == plan_.ports[transpose.first_port + 1].axes) return label;
      }
    }
    return std::nullopt;
  }

  void Drain() {
    for (int level = 0; level < kNumEvidence;) {
      if (spreads_[level].empty() && (level != kGuess || guesses_.empty())) {
        ++level;
        continue;
      }
      std::deque<Offer>& queue = spreads_[level].empty() ? guesses_ : spreads_[level];
      const Offer offer = queue.front();
      queue.pop_front();
      if (&queue == &guesses_) {
        Take(offer, kGuess);
      } else {
        Spread(offer.port, static_cast<Evidence>(level));
      }
      level = 0;
    }
  }

  // Offers the port's label to the others on its tensor. A constant may serve unrelated readers.
  void Spread(int id, Evidence evidence) {
    const Port& port = plan_.ports[id];
    const Value& value = plan_.values[port.value];
    if (has_spread_[port.value] || value.is_constant) return;
    has_spread_[port.value] = true;
    auto offer = [&](int other_id) {
      const Port& other = plan_.ports[other_id];
      if (other.form == port.form && other.rank() == port.rank()) {
        Take({other_id, port.label}, evidence);
      }
    };
    if (value.writer >= 0) offer(value.writer);
    for (const int reader : value.readers) offer(reader);
  }

  void Take(Offer offer, Evidence evidence) {
    Unit& unit = plan_.units[plan_.ports[offer.port].unit];
    if (unit.kind == Kind::kTranspose) return TakeForTranspose(unit, offer, evidence);
    // A signal with one spatial axis is no image, to whoever asks for `--io-layout`.
    if (unit.is_labelled || (unit.is_interface && offer.label.spatial < 2)) return;
    bool is_guess = false;
    const std::optional<std::vector<Label>> labels = Fit(unit, offer, is_guess);
    if (!labels) return;
    if (is_guess && evidence != kGuess) return guesses_.push_back(offer);
    unit.is_labelled = true;
    unit.was_first = offer.label.channels_first;
    for (int id = unit.first_port; id < unit.end_port; ++id) {
      SetLabel(id, (*labels)[id - unit.first_port], evidence);
    }
  }

  // Its two ports are labelled apart, since it can make any order of any other.
  void TakeForTranspose(Unit& unit, Offer offer, Evidence evidence) {
    const Port& port = plan_.ports[offer.port];
    if (port.label) return;
    SetLabel(offer.port, offer.label, evidence);
    AxisRoles roles = unit.roles;
    for (int i = 0; i < port.rank(); ++i) roles[port.axes[i]] = offer.label.RoleOf(i, port.rank());
    const int other = unit.first_port + (port.is_input() ? 1 : 0);
    const std::optional<Label> label = LabelOf(RolesAt(plan_.ports[other], roles));
    if (label && !plan_.ports[other].label) SetLabel(other, *label, evidence);
    const Label out = plan_.ports[unit.first_port + 1].label;
    unit.is_labelled = static_cast<bool>(out);
    unit.was_first = out.channels_first;
  }

  void SetLabel(int id, Label label, Evidence evidence) {
    Port& port = plan_.ports[id];
    port.label = label;
    if (!label || port.value < 0 || port.rank() < label.block()) return;
    // What is sure after a guess is as sure as that guess, and may go before the next one.
    const Evidence level = evidence == kOtherOp ? kOtherOp : kConvolution;
    spreads_[port.form == Form::kImage ? level : kShapeVector].push_back({id, label});
  }

  // The labels of all the unit's ports, if the offered one fits its rule.
  std::optional<std::vector<Label>> Fit(const Unit& unit, Offer offer, bool& is_guess) {
    AxisRoles roles = unit.roles;
    auto settle = [&](const Port& port, const AxisRoles& at) {
      for (int i = 0; i < port.rank(); ++i) roles[port.axes[i]] = at[i];
    };
    const Port& offered = plan_.ports[offer.port];
    const AxisRoles spelled = Spell(offer.label, offered.rank());
    if (!Agree(RolesAt(offered, roles), spelled)) return std::nullopt;
    settle(offered, spelled);

    std::vector<Label> labels;
    for (const Port& port : plan_.ports_of(unit)) {
      // All ports of an op that broadcasts end in the same axes.
      if (port.broadcasts || port.axes == offered.axes) {
        labels.push_back(offer.label);
        continue;
      }
      const auto completions = Completions(RolesAt(port, roles), offer.label.channels_first);
      if (completions.empty()) return std::nullopt;
      is_guess |= completions.size() > 1;
      settle(port, completions[0]);
      labels.push_back(LabelOf(completions[0]).value_or(Label()));
    }
    for (const LayoutEdit& edit : unit.edits) {
      const int rank = plan_.ports[unit.first_port + edit.port].rank();
      if (edit.kind == LayoutEdit::Kind::kRangeBegin &&
          !StaysARange(edit.entries, labels[edit.port], rank)) {
        return std::nullopt;
      }
    }
    return labels;
  }

  Plan& plan_;
  std::array<std::deque<Offer>, kNumEvidence> spreads_;
  std::deque<Offer> guesses_;
  std::vector<bool> has_spread_;
};

}  // namespace

void AssignLabels(Plan& plan) { Labeller(plan).Run(); }

}  // namespace grapnel::layout
