<?php

/**
 * Runs exported models beside ONNX Runtime, and beside Talario's own module where it has one. It prints the ratios, and
 * how far the outputs differ from ONNX Runtime's.
 *
 *     onnx.php [--python=PROGRAM] [--device=NAME] [--threads=N] [--only=WORKLOAD,...]
 */

declare(strict_types=1);

namespace Talario\Benches;

use Closure;
use Talario\DType;
use Talario\Engine;
use Talario\Onnx\OnnxModel;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\SafeTensorsIO;
use Talario\Tensor;

require __DIR__ . '/measures.php';
require __DIR__ . '/report.php';

/** After `@` comes the batch, and then the length of a sequence. `onnx_peer.py` makes the models and their inputs. */
const EXPORTS =
    'minilm@1x16,minilm@32x64,minilm8@1x16,minilm8@32x64,resnet18@1,resnet18@8,mobilenet@1,mobilenet@8,'
    . 'efficientnet@1,efficientnet@8,ssdlite@1,piper@1x100,lstm@1x50,lstm@32x50,forest@1,forest@1000';

/**
 * The same network as one of Talario's own modules, if there is one.
 *
 * @param array<string, Tensor> $inputs
 */
function ownModule(string $name, array $inputs): ?Closure
{
    if (str_starts_with($name, 'minilm@')) {
        [$embedder, [$texts, $tokens]] = [
            Embedder::load('sentence-transformers/all-MiniLM-L6-v2'),
            $inputs['input_ids']->shape(),
        ];
        $texts = array_fill(0, max(1, $texts), trim(str_repeat('word ', max(0, $tokens - 2))));
        return static fn(): Tensor => $embedder->embed($texts);
    }
    if (str_starts_with($name, 'resnet18@')) {
        $network = ImageClassifier::load('timm/resnet18.a1_in1k')->module()->requiresGrad_(false);
        $pixels = Tensor::randint(256, $inputs['input']->shape())->to(DType::UInt8);
        return static fn(): mixed => $network($pixels);
    }
    return null;
}

/** @return Closure(): float */
function timing(Closure $run): Closure
{
    $step = static function () use ($run): void {
        // A result that is dropped unread would not be computed.
        $_result = $run();
        Engine::synchronize();
    };
    timeSteps($step, 3);
    return static function () use ($step): float {
        $once = timeSteps($step, 1);
        return $once > SECONDS_PER_RUN ? $once : timeSteps($step, (int) ceil(SECONDS_PER_RUN / $once));
    };
}

function compareExport(string $name, Peer $peer): void
{
    [$path, $recorded] = explode("\t", $peer->ask("{$name} files"));
    [$model, $tensors] = [OnnxModel::load($path)->requiresGrad_(false), SafeTensorsIO::load($recorded)];
    $inputs = array_intersect_key($tensors, array_column($model->inputs(), null, 'name'));
    $own = ownModule($name, $inputs);
    $contestants = [
        'Talario' => timing(static fn(): array => $model->run($inputs)),
        ...($own === null ? [] : ['module' => timing($own)]),
        'ONNX' => static fn(): float => $peer->onCpu ? floatval($peer->ask("{$name} time")) : 0.0,
    ];
    printRatios($name, inTurns($contestants), 'us');
    $first = (string) array_key_first(array_diff_key($tensors, $inputs));
    /** @var Tensor $output */
    $output = $model->run($inputs)[$first];
    printf(
        "%-16s %10.1e at most from ONNX Runtime's output\n",
        '',
        $output->sub($tensors[$first])->abs()->amax()->item(),
    );
}

/** @var array<string, string> $options */
$options = getopt('', ['python:', 'device:', 'threads:', 'only:']);
$peer = introduce($options, 'onnx_peer.py');
foreach (explode(',', $options['only'] ?? EXPORTS) as $row) {
    compareExport($row, $peer);
}
