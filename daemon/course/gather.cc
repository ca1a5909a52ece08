#include <algorithm>
#include <ranges>

#include "daemon/course/pieces.h"

namespace epidwatch {
namespace {

using Pieces = std::vector<Piece>;

/// Until a plan has arrived, nothing says which of two patients it belongs to.
bool same_series_of_fractions(const Piece& a, const Piece& b) {
  return a.plan == b.plan && a.group == b.group &&
         !conflict(a.object->facts.identity.patient_id, b.object->facts.identity.patient_id);
}

/// The recorded fraction that is nearest in time, or one with the piece's own number.
Pieces* recorded_fraction(const Piece& piece, std::vector<Pieces>& recorded) {
  Pieces* best = nullptr;
  std::pair<bool, std::chrono::milliseconds> best_rank;
  for (Pieces& fraction : recorded) {
    if (!same_series_of_fractions(piece, fraction.front())) continue;
    for (const Piece& other : fraction) {
      if (!other.number_from_record) break;
      const std::pair rank{piece.number != other.number, abs(piece.time - other.time)};
      if (rank.second <= fraction_span && (!best || rank < best_rank)) {
        best = &fraction;
        best_rank = rank;
      }
    }
  }
  return best;
}

/// Images with other numbers are of other fractions. So is a beam imaged both with a number and without: that is
/// how a QA run shortly before a treatment looks.
bool excludes(const Piece& a, const Piece& b) {
  if (a.number == b.number || !a.object->facts.image || !b.object->facts.image) return false;
  return (a.number && b.number) || a.beams == b.beams;
}

/// A frame that follows one of its own beam and number fits as that did, which saves a look at hundreds.
bool admits(const Pieces& fraction, const Piece& piece) {
  const Piece& last = fraction.back();
  return (last.object->facts.image && last.number == piece.number && last.beams == piece.beams) ||
         std::ranges::none_of(fraction, [&](const Piece& other) { return excludes(piece, other); });
}

Pieces* open_fraction(const Piece& piece, std::vector<Pieces>& fractions) {
  for (Pieces& fraction : std::views::reverse(fractions)) {
    if (piece.time - fraction.front().time > fraction_span) break;
    if (same_series_of_fractions(piece, fraction.front()) && admits(fraction, piece)) return &fraction;
  }
  return nullptr;
}

}  // namespace

std::vector<Pieces> gather_fractions(const Pieces& pieces) {
  std::vector<Pieces> recorded, others;
  for (const Piece& piece : pieces) {
    if (!piece.number_from_record) continue;
    const auto same = std::ranges::find_if(recorded, [&](const Pieces& fraction) {
      return same_series_of_fractions(piece, fraction.front()) && piece.number == fraction.front().number;
    });
    (same == recorded.end() ? recorded.emplace_back() : *same).push_back(piece);
  }
  for (const Piece& piece : pieces) {
    if (piece.number_from_record) continue;
    Pieces* fraction = recorded_fraction(piece, recorded);
    if (!fraction) fraction = open_fraction(piece, others);
    (fraction ? *fraction : others.emplace_back()).push_back(piece);
  }
  for (Pieces& fraction : recorded) {
    std::ranges::stable_sort(fraction, {}, &Piece::time);
    others.push_back(std::move(fraction));
  }
  std::ranges::stable_sort(others, {}, [](const Pieces& fraction) { return fraction.front().time; });
  return others;
}

}  // namespace epidwatch
