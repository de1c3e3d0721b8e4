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
use Talario\Pretrained\QuestionAnswerer;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\TokenClassifier;
use Talario\Pretrained\ZeroShotClassifier;
use Talario\Tensor;
use ValueError;

require __DIR__ . '/measures.php';
require __DIR__ . '/report.php';

const MODELS =
    'minilm@1x16,minilm@32x64,minilm@3x37,minilm@8x200,minilm8@1x16,minilm8@32x64,'
    . 'resnet18@1,resnet18@8,distilgpt2@32,smollm2@32,start';

const MINILM = 'sentence-transformers/all-MiniLM-L6-v2';

const TEXT_WORKLOADS =
    'minilm@32x64x8,mpnet@1x16,mpnet@8x64,mpnet@8x64x8,roberta@1x16,roberta@8x64,xlmr@1x16,xlmr@8x64,modernbert@1x16,modernbert@8x64,'
    . 'modernbert@1x1024,classify@8x64,rerank@8x64,entities@1x16,entities@8x64,answer@1x300,zeroshot@1x32,'
    . 't5@1x64x32x1,flan@1x64x32x4,bart@1x128x16x4';

const ENCODERS = [
    'minilm' => MINILM,
    'minilm8' => MINILM,
    'modernbert' => 'ibm-granite/granite-embedding-small-english-r2',
    'mpnet' => 'sentence-transformers/all-mpnet-base-v2',
    'roberta' => 'sentence-transformers/all-distilroberta-v1',
    'xlmr' => 'FacebookAI/xlm-roberta-base',
];

const TASKS = [
    'answer' => 'distilbert/distilbert-base-cased-distilled-squad',
    'bart' => 'facebook/bart-large-cnn',
    'classify' => 'distilbert/distilbert-base-uncased-finetuned-sst-2-english',
    'entities' => 'dslim/bert-base-NER',
    'flan' => 'google/flan-t5-small',
    'rerank' => 'cross-encoder/ms-marco-MiniLM-L6-v2',
    't5' => 'google-t5/t5-small',
    'zeroshot' => 'facebook/bart-large-mnli',
];

const WRITERS = ['distilgpt2' => 'distilbert/distilgpt2', 'smollm2' => 'HuggingFaceTB/SmolLM2-135M-Instruct'];

/**
 * @param non-empty-list<string> $texts
 * @param list<int> $sizes the texts and their tokens, and then any tokens to generate and the beams
 */
function textTask(string $task, array $texts, array $sizes): Closure
{
    [$length, $beams] = [$sizes[2] ?? 32, $sizes[3] ?? 1];
    $model = match ($task) {
        'answer' => QuestionAnswerer::load(TASKS[$task]),
        'classify' => TextClassifier::load(TASKS[$task]),
        'rerank' => Reranker::load(TASKS[$task]),
        'entities' => TokenClassifier::load(TASKS[$task]),
        'zeroshot' => ZeroShotClassifier::load(TASKS[$task]),
        default => TextGenerator::load(TASKS[$task]),
    };
    return static fn(): mixed => match (true) {
        $model instanceof QuestionAnswerer => $model->answer('Which word?', $texts[0]),
        $model instanceof Reranker => $model->rank('Which word?', $texts),
        $model instanceof TextClassifier, $model instanceof TokenClassifier => $model->predict($texts),
        $model instanceof ZeroShotClassifier => $model->predictProba($texts, ['billing', 'delivery', 'returns']),
        default => $model->generate($texts[0], $length, numBeams: $beams, minNewTokens: $length),
    };
}

/** @return non-empty-list<string> texts of `$tokens` tokens, or of lengths that rise evenly to that from `$least` */
function words(int $count, int $tokens, ?int $least): array
{
    $length = static fn(int $at): int => $tokens - intdiv($at * ($tokens - ($least ?? $tokens)), max(1, $count - 1));
    $text = static fn(int $at): string => trim(str_repeat('word ', max(0, $length($at) - 2)));
    return array_map($text, range(max(0, $count - 1), 0));
}

/**
 * After `@` come the texts and their tokens, the images, or the tokens to generate. An encoder's third number is the
 * tokens of its shortest text. `minilm8` has 8-bit weights, as has the ONNX model beside it.
 * `pretrained_peer.py` has the same.
 */
function inference(string $name): Closure
{
    [$model, $sizes] = [explode('@', $name)[0], array_map(intval(...), explode('x', explode('@', $name)[1] ?? '1'))];
    $texts = words($sizes[0], $sizes[1] ?? 16, array_key_exists($model, ENCODERS) ? $sizes[2] ?? null : null);
    if (array_key_exists($model, TASKS)) {
        return textTask($model, $texts, $sizes);
    }
    if (array_key_exists($model, ENCODERS)) {
        $embedder = Embedder::load((string) ENCODERS[$model], quantize: $model === 'minilm8' ? 'q8' : null);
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
    $time = static function () use ($step): float {
        $once = timeSteps($step, 1);
        return $once > SECONDS_PER_RUN ? $once : timeSteps($step, (int) ceil(SECONDS_PER_RUN / $once));
    };
    $contestants = ['Talario' => $time];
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
foreach (explode(',', $options['only'] ?? MODELS . ',' . TEXT_WORKLOADS) as $row) {
    printRatios(
        $row,
        $row === 'start' ? coldStart($options['python'] ?? 'python3') : inferenceSpeed($row, $peer),
        'us',
    );
}
