import Foundation

@testable import App
// Objective-C's runtime has a Category too.
@testable import struct App.Category

extension GoldenCase {
  /// Judges the answer of the device's own run by its meaning, on the measures of `verify`.
  func checkRun<Answer>(_ found: Answer, _ expected: Answer) throws {
    let judge = AnswerJudge(recorded: self, tolerances: try tolerances())
    switch (found, expected) {
    case (let found as [Category], let expected as [Category]):
      for head in Set((found + expected).map(\.head)) {
        judge.classes(found.filter { $0.head == head }, expected.filter { $0.head == head })
      }
    case (let found as [Detection], let expected as [Detection]):
      judge.detections(found, expected)
    case (let found as [Keypoint], let expected as [Keypoint]):
      judge.keypoints(found, expected)
    case (let found as LandmarkResult, let expected as LandmarkResult):
      judge.landmarks(found, expected)
    case (let found as Segmentation, let expected as Segmentation):
      judge.masks(found.mask, expected.mask)
    case (let found as DepthResult, let expected as DepthResult):
      judge.depths(found.depth, expected.depth)
    case (let found as Picture, let expected as Picture):
      let errors = zip(found.pixels, expected.pixels).map { (Double($0) - Double($1)) / 255 }
      judge.check("a typical pixel", rootMeanSquare(errors), "image")
    case (let found as [Float], let expected as [Float]):
      judge.vectors(found.map { Double($0) }, expected.map { Double($0) })
    case (let found as String, let expected as String):
      let share = Double(editDistance(found, expected)) / Double(max(expected.count, 1))
      judge.check("the text '\(found)'", share, "text")
    default:
      fail("the test cannot judge a \(Answer.self)")
    }
  }
}

private struct AnswerJudge {
  let recorded: GoldenCase
  let tolerances: [String: Double]

  private subscript(name: String) -> Double { tolerances[name] ?? 0 }

  func check(_ what: @autoclosure () -> String, _ size: Double, _ measure: String) {
    recorded.checkGap(what(), size, tolerances[measure])
  }

  func classes(_ found: [Category], _ expected: [Category]) {
    func scores(_ side: [Category]) -> (Int) -> Double {
      let known = Dictionary(uniqueKeysWithValues: side.map { ($0.index, $0.score) })
      return { known[$0] ?? self["threshold"] }
    }
    let (ours, theirs) = (scores(found), scores(expected))
    let indices = Set((found + expected).map(\.index))
    let scale = expected.reduce(1) { max($0, abs($1.score)) }
    let worst = indices.map { abs(ours($0) - theirs($0)) }.max() ?? 0
    guard indices.count > 1, let best = found.first?.index, let wanted = expected.first?.index
    else { return check("a class's score", worst / scale, "score") }
    check("a class's score", worst / scale, "class_score")
    let lead = max(ours(best) - ours(wanted), theirs(wanted) - theirs(best))
    check("the lead of class \(best) over \(wanted)", lead / scale, "lead")
  }

  /// What scores near the threshold may come and go, and so may what NMS all but suppresses.
  func detections(_ found: [Detection], _ expected: [Detection]) {
    let pairs = matched(found, expected)
    for (ours, theirs) in pairs {
      if max(ours.score, theirs.score) - self["threshold"] <= self["score"] { continue }
      check("the score of \(ours)", abs(ours.score - theirs.score), "score")
      check("the box of \(ours)", 1 - overlap(ours, theirs), "box")
      let side = max(theirs.box.width, theirs.box.height, 1)
      keypoints(ours.keypoints ?? [], theirs.keypoints ?? [], side: side)
    }
    let partnered = pairs.flatMap { [$0, $1] }
    for (words, side) in [("an extra", found), ("a missing", expected)] {
      for one in side where !partnered.contains(where: { overlap(one, $0) > self["near"] }) {
        check("\(words) \(one)", one.score - self["threshold"], "score")
      }
    }
  }

  func landmarks(_ found: LandmarkResult, _ expected: LandmarkResult) {
    func hand(_ result: LandmarkResult) -> Double {
      result.handedness.map { abs(Double($0.index) - $0.score) } ?? 0
    }
    keypoints(found.keypoints, expected.keypoints)
    check("the presence", abs(found.presence - expected.presence), "score")
    check("the handedness", abs(hand(found) - hand(expected)), "score")
  }

  /// A point that is hardly seen may be anywhere.
  func keypoints(_ found: [Keypoint], _ expected: [Keypoint], side: Double? = nil) {
    for (ours, theirs) in zip(found, expected) {
      if let a = ours.score, let b = theirs.score, min(a, b) - 0.3 <= self["score"] { continue }
      let depth = (ours.z ?? 0) - (theirs.z ?? 0)
      let distance = hypot(hypot(ours.x - theirs.x, ours.y - theirs.y), depth)
      check("\(ours)", distance / (side ?? self["side"]), "keypoint")
    }
    let changes = zip(found, expected).map { ($0.score ?? 0) - ($1.score ?? 0) }
    check("a keypoint's typical score", rootMeanSquare(changes), "keypoint_score")
  }

  func masks(_ found: [Int], _ expected: [Int]) {
    if found == expected { return }
    for index in Set(found).union(expected) {
      let union = zip(found, expected).count { $0 == index || $1 == index }
      let wrong = zip(found, expected).count { ($0 == index) != ($1 == index) }
      let area = max(Double(union), 0.02 * Double(found.count))
      check("the mask of class \(index)", Double(wrong) / area, "mask")
    }
  }

  func depths(_ found: [Float], _ expected: [Float]) {
    let seen = expected.filter { !$0.isNaN }
    let range = Double((seen.max() ?? 0) - (seen.min() ?? 0))
    let errors = zip(found, expected).map { $1.isNaN ? 0 : Double($0 - $1) }
    check("a typical depth", rootMeanSquare(errors) / (range > 0 ? range : 1), "image")
  }

  func vectors(_ found: [Double], _ expected: [Double]) {
    if found == expected { return }
    let (ours, theirs) = (rootMeanSquare(found), rootMeanSquare(expected))
    let product = zip(found, expected).map(*).reduce(0, +) / Double(found.count)
    check("the embedding's cosine", 1 - product / (ours * theirs), "embedding")
    let difference = rootMeanSquare(zip(found, expected).map(-))
    check("a typical value", difference / max(ours, theirs), "values")
  }
}

/// The closest pairs are taken first.
private func matched(_ found: [Detection], _ expected: [Detection]) -> [(Detection, Detection)] {
  func distance(_ pair: (Int, Int)) -> Double {
    abs(found[pair.0].score - expected[pair.1].score) - overlap(found[pair.0], expected[pair.1])
  }
  let candidates = found.indices.flatMap { ours in
    expected.indices.filter { overlap(found[ours], expected[$0]) > 0.3 }.map { (ours, $0) }
  }
  var pairs: [(Int, Int)] = []
  for pair in candidates.sorted(by: { distance($0) < distance($1) }) {
    if !pairs.contains(where: { $0 == pair.0 || $1 == pair.1 }) { pairs.append(pair) }
  }
  return pairs.map { (found[$0], expected[$1]) }
}

/// Intersection over union, with a pixel added to each size. It is 0 for two classes.
private func overlap(_ first: Detection, _ second: Detection) -> Double {
  guard first.index == second.index else { return 0 }
  let (a, b) = (first.box, second.box)
  let across = min(a.x + a.width, b.x + b.width) + 1 - max(a.x, b.x)
  let down = min(a.y + a.height, b.y + b.height) + 1 - max(a.y, b.y)
  let shared = max(across, 0) * max(down, 0)
  let areas = [a, b].map { ($0.width + 1) * ($0.height + 1) }
  return shared / (areas[0] + areas[1] - shared)
}

private func editDistance(_ first: String, _ second: String) -> Int {
  var above = Array(0...second.count)
  for ours in first {
    var row = [above[0] + 1]
    for (at, theirs) in second.enumerated() {
      row.append(min(above[at + 1] + 1, row[at] + 1, above[at] + (ours == theirs ? 0 : 1)))
    }
    above = row
  }
  return above[second.count]
}
