<?php

/**
 * Runs published models beside ONNX Runtime and PyTorch, and prints the ratios.
 *
 *     pretrained.php [--python=PROGRAM] [--device=NAME] [--threads=N] [--only=WORKLOAD,...]
 */

declare(strict_types=1);

namespace Talario\Benches;

use Closure;
use RuntimeException;
use Talario\DType;
use Talario\Engine;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\Tensor;
use ValueError;

require __DIR__ . '/measures.php';
require __DIR__ . '/report.php';

const MODELS = 'minilm@1x16,minilm@32x64,minilm@3x37,minilm@8x200,resnet18@1,resnet18@8,distilgpt2@32,smollm2@32,start';

const MINILM = 'sentence-transformers/all-MiniLM-L6-v2';

const WRITERS = ['distilgpt2' => 'distilbert/distilgpt2', 'smollm2' => 'HuggingFaceTB/SmolLM2-135M-Instruct'];

/** After `@` come the texts and their tokens, the images, or the tokens to generate. `pretrained_peer.py` has the same. */
function inference(string $name): Closure
{
    [$model, $sizes] = [explode('@', $name)[0], array_map(intval(...), explode('x', explode('@', $name)[1] ?? '1'))];
    if ($model === 'minilm') {
        $texts = array_fill(0, max(1, $sizes[0]), str_repeat('word ', max(0, ($sizes[1] ?? 16) - 2)));
        $embedder = Embedder::load(MINILM);
        return static fn(): string => $embedder->embed($texts)->toBytes();
    }
    if ($model === 'resnet18') {
        $network = ImageClassifier::load('timm/resnet18.a1_in1k')->module()->requiresGrad_(false);
        $pixels = Tensor::randint(256, [$sizes[0], 3, 224, 224])->to(DType::UInt8);
        return static fn(): mixed => $network($pixels);
    }
    $generator = TextGenerator::load(WRITERS[$model] ?? throw new ValueError("there is no workload '{$name}'"));
    return static fn(): string => $generator->generate('PHP is', $sizes[0]);
}

/** @return array<string, float> */
function inferenceSpeed(string $name, Peer $peer): array
{
    $run = inference($name);
    $step = static function () use ($run): void {
        // A result that is dropped unread would not be computed.
        $_result = $run();
        Engine::synchronize();
    };
    timeSteps($step, 2);
    $contestants = [
        'Talario' => static fn(): float => timeSteps($step, (int) ceil(SECONDS_PER_RUN / timeSteps($step, 1))),
    ];
    foreach (['ONNX', 'PyTorch'] as $mode) {
        $contestants[$mode] = static fn(): float => floatval($peer->ask("{$name} {$mode}"));
    }
    return inTurns($contestants);
}

/**
 * From the start of a process to the end of its first embedding.
 *
 * @return array<string, float>
 */
function coldStart(string $python): array
{
    $time = static fn(string ...$command): Closure => static function () use ($command): float {
        $start = hrtime(true);
        $printed = exec('HF_HUB_OFFLINE=1 ' . implode(' ', array_map(escapeshellarg(...), $command)) . ' 2>/dev/null');
        return is_numeric($printed)
            ? (hrtime(true) - $start) / 1e9
            : throw new RuntimeException("{$command[0]} failed");
    };
    $found = [];
    preg_match('~/\S*talario\w*\.so$~m', (string) file_get_contents('/proc/self/maps'), $found);
    $php = [
        PHP_BINARY,
        '-d',
        'extension=' . ($found[0] ?? 'talario'),
        '-d',
        'talario.device=' . Engine::defaultDevice(),
        '-r',
    ];
    $script = 'require $argv[1]; echo Talario\Pretrained\Embedder::load($argv[2])->embed("first text")[0]->item();';
    $program = "import sys, sentence_transformers as st; print(st.SentenceTransformer(sys.argv[1]).encode('first text')[0])";
    return inTurns([
        'Talario' => $time(...$php, ...[$script, __DIR__ . '/../php/autoload.php', MINILM]),
        'PyTorch' => $time($python, '-c', $program, MINILM),
    ]);
}

/** @var array<string, string> $options */
$options = getopt('', ['python:', 'device:', 'threads:', 'only:']);
$peer = introduce($options, 'pretrained_peer.py');
foreach (explode(',', $options['only'] ?? MODELS) as $row) {
    printRatios(
        $row,
        $row === 'start' ? coldStart($options['python'] ?? 'python3') : inferenceSpeed($row, $peer),
        'us',
    );
}
