<?php

/**
 * Runs image and speech models beside ONNX Runtime and PyTorch, from the file to the result, and prints the ratios.
 *
 *     media.php [--python=PROGRAM] [--device=NAME] [--threads=N] [--only=WORKLOAD,...]
 */

declare(strict_types=1);

namespace Talario\Benches;

use Closure;
use Talario\Engine;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\ImageEmbedder;
use Talario\Pretrained\Transcriber;
use ValueError;

require __DIR__ . '/measures.php';
require __DIR__ . '/report.php';

const MEDIA = 'vit@1,vit@4,dinov2@1,dinov2@8,detect@1x1,tiny@1x1,tiny@2x1,tiny@4x1,tiny@1x4,base@1x1,length';

/**
 * After `@` come the images; or how often the recording of 5 seconds is repeated, and the beams.
 * `detect` is `tiny` without being told the language. The peer makes the input file, so that both read the same one.
 */
function mediaTask(string $name, Peer $peer): Closure
{
    [$model, $sizes] = [explode('@', $name)[0], array_map(intval(...), explode('x', explode('@', $name)[1] ?? '1'))];
    $file = $peer->ask("{$name} file");
    $task = match ($model) {
        'vit' => ImageClassifier::load('google/vit-base-patch16-224'),
        'dinov2' => ImageEmbedder::load('facebook/dinov2-small'),
        'tiny', 'base' => Transcriber::load("openai/whisper-{$model}"),
        'detect' => Transcriber::load('openai/whisper-tiny'),
        default => throw new ValueError("there is no workload '{$name}'"),
    };
    $images = array_fill(0, max(1, $sizes[0]), $file);
    return static fn(): mixed => match (true) {
        $task instanceof ImageClassifier => $task->predictProba($images, topK: 5),
        $task instanceof ImageEmbedder => $task->embed($images)->toBytes(),
        default => $task->transcribe($file, $model === 'detect' ? null : 'en', numBeams: $sizes[1] ?? 1),
    };
}

/** @return array<string, float> */
function mediaSpeed(string $name, Peer $peer): array
{
    $step = mediaTask($name, $peer);
    $steps = (int) ceil((2 * SECONDS_PER_RUN) / (timeSteps($step, 1) + timeSteps($step, 1)));
    return inTurns([
        'Talario' => static fn(): float => timeSteps($step, $steps),
        'ONNX' => static fn(): float => floatval($peer->ask("{$name} ONNX")),
        'PyTorch' => static fn(): float => floatval($peer->ask("{$name} PyTorch")),
    ]);
}

/** The time and the tensors' memory for a recording, and for one that is ten times as long. */
function printLength(Peer $peer): void
{
    $transcriber = Transcriber::load('openai/whisper-tiny');
    $measure = static function (int $repeats) use ($transcriber, $peer): array {
        $file = $peer->ask("tiny@{$repeats} file");
        Engine::resetPeakMemoryStats();
        $seconds = timeSteps(static fn(): string => $transcriber->transcribe($file, 'en'), 1);
        return [$seconds, Engine::stats()['peakBytes'] / 1e6];
    };
    [, $once, $tenfold] = array_map($measure, [10, 10, 100]);
    printRatios('length', ['Talario' => $once[0], 'tenfold' => $tenfold[0]], 's ');
    printRatios('length', ['Talario' => $once[1], 'tenfold' => $tenfold[1]], 'MB');
}

/** @var array<string, string> $options */
$options = getopt('', ['python:', 'device:', 'threads:', 'only:']);
$peer = introduce($options, 'media_peer.py');
foreach (explode(',', $options['only'] ?? MEDIA) as $row) {
    $row === 'length' ? printLength($peer) : printRatios($row, mediaSpeed($row, $peer), 'us');
}
