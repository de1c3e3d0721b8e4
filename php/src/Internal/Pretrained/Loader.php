<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use ArrayObject;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\FileException;
use Talario\Exception\ShapeException;
use Talario\Internal\Quantized;
use Talario\NN\BatchNorm2d;
use Talario\NN\Conv2d;
use Talario\NN\Embedding;
use Talario\NN\LayerNorm;
use Talario\NN\Linear;
use Talario\NN\RMSNorm;
use Talario\NN\Sequential;
use Talario\Tensor;

/**
 * Builds layers from a published model's tensors. A part, such as `query`, is found through its family's table of names.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each kind of layer has its optional tensors.
 * @mago-expect lint:too-many-methods Each kind of layer has one.
 */
final class Loader
{
    /** @var ArrayObject<string, Tensor> Shared with the loaders that `at()` and `within()` make. */
    private ArrayObject $loaded;

    /** @var ArrayObject<string, WeightMatrix> By name, so that a tied table is one tensor. */
    private ArrayObject $tables;

    /** @var ArrayObject<string, Linear> */
    private ArrayObject $linears;

    /** Goes before a part, to look it up in the table of names. */
    private string $scope = '';

    /** @var array<string, string> What each placeholder in a name stands for. */
    private array $indices = [];

    /** @param array<string, string> $names */
    public function __construct(
        private readonly PublishedTensors $weights,
        private readonly array $names,
        private readonly bool $isTransposed = false,
        private readonly bool $keepsHalf = false,
        private readonly ?Quantization $quantization = null,
    ) {
        /** @var ArrayObject<string, Tensor> */
        $this->loaded = new ArrayObject();
        /** @var ArrayObject<string, WeightMatrix> */
        $this->tables = new ArrayObject();
        /** @var ArrayObject<string, Linear> */
        $this->linears = new ArrayObject();
    }

    /** A loader for one layer, stage or block. With `at('layer', 2)`, `{layer}` in a name is 2, and `{layer+1}` is 3. */
    public function at(string $index, int $value): self
    {
        $loader = clone $this;
        $loader->indices = ["{{$index}}" => (string) $value, "{{$index}+1}" => (string) ($value + 1)] + $this->indices;
        return $loader;
    }

    /** A loader for one of a model's stacks. After `within('encoder')`, the part `query` means `encoder.query`. */
    public function within(string $stack): self
    {
        $loader = clone $this;
        $loader->scope .= "{$stack}.";
        return $loader;
    }

    /** @return array<string, Tensor> the layers' tensors by their published names, so that they can be saved again */
    public function loaded(): array
    {
        return $this->loaded->getArrayCopy();
    }

    /** Whether the family has this part. */
    public function has(string $part): bool
    {
        return array_key_exists($this->scope . $part, $this->names);
    }

    /** A part's usual name in transformers, whatever the file calls it. */
    public function name(string $part): string
    {
        return $this->alternatives($this->names, $part)[0];
    }

    /** @param string $kind the end of the tensor's name, or '' if the table has the whole name */
    public function find(string $part, string $kind = 'weight'): ?Tensor
    {
        return $this->weights->find($this->storedName($part, $kind));
    }

    /** @param list<int> $shape */
    public function tensor(string $part, array $shape, string $kind = 'weight'): Tensor
    {
        $name = $this->storedName($part, $kind);
        return $this->loaded[$name] = $this->floats($name, $shape);
    }

    public function linear(string $part, int $inputs, int $outputs, bool $bias = true): Linear
    {
        $matrix = $this->matrix($part, $outputs, $inputs, $this->isTransposed);
        $isAsStored = $matrix->format !== null || !$this->isTransposed;
        $this->loaded[$this->storedName($part)] = $isAsStored ? $matrix->tensor : $matrix->tensor->t();
        $layer = $matrix->linear($bias ? $this->tensor($part, [$outputs], 'bias') : null);
        return $this->linears[$this->name($part)] = $layer;
    }

    /** @return array<string, Linear> the layers that `linear()` has made, by their names in transformers */
    public function linears(): array
    {
        return $this->linears->getArrayCopy();
    }

    /** A layer with random weights, for a part that the model was published without. */
    public function newLinear(string $part, int $inputs, int $outputs, bool $bias = true): Linear
    {
        $layer = new Linear($inputs, $outputs, $bias);
        foreach ($layer->namedParameters($this->name($part)) as $name => $tensor) {
            $this->loaded[$name] = $tensor;
        }
        return $layer;
    }

    /** The same for a layer norm. */
    public function newNorm(string $part, int $width, float $eps, bool $bias): LayerNorm
    {
        $layer = new LayerNorm($width, $eps, bias: $bias);
        foreach ($layer->namedParameters($this->name($part)) as $name => $tensor) {
            $this->loaded[$name] = $tensor;
        }
        return $layer;
    }

    public function embedding(string $part, int $count, int $width): Embedding
    {
        return $this->table($part, $count, $width)->embedding();
    }

    /** A language model's output layer. Its matrix has a row for each token, so it may be the table of embeddings. */
    public function output(string $part, int $count, int $width): Linear
    {
        return $this->table($part, $count, $width)->linear(null);
    }

    public function norm(string $part, int $width, float $eps, bool $isRms, bool $bias = true): LayerNorm|RMSNorm
    {
        $weight = $this->tensor($part, [$width]);
        $layer = $isRms ? new RMSNorm($width, $eps) : new LayerNorm($width, $eps);
        $layer->weight = $weight;
        if ($layer instanceof LayerNorm) {
            $layer->bias = $bias ? $this->tensor($part, [$width], 'bias') : null;
        }
        return $layer;
    }

    /** A square convolution without a bias, and then its batch norm. It is padded, so only the stride shrinks an image. */
    public function convNorm(string $part, int $inputs, int $outputs, int $size, int $stride): Sequential
    {
        $weight = $this->tensor($part, [$outputs, $inputs, $size, $size]);
        // Tensors are lazy, so the random initial weight is never computed. It must not change later random numbers.
        $state = Engine::getRngState();
        $convolution = new Conv2d($inputs, $outputs, $size, $stride, intdiv($size, 2), bias: false);
        $convolution->weight = $weight;
        Engine::setRngState($state);
        return new Sequential($convolution, $this->batchNorm("{$part}Norm", $outputs));
    }

    private function table(string $part, int $count, int $width): WeightMatrix
    {
        // A tied table is saved under its usual name, whichever of its copies the file had.
        $name = "{$this->name($part)}.weight";
        $this->tables[$name] ??= $this->matrix($part, $count, $width, isTransposed: false);
        $this->loaded[$name] = $this->tables[$name]->tensor;
        return $this->tables[$name];
    }

    private function matrix(string $part, int $rows, int $columns, bool $isTransposed): WeightMatrix
    {
        [$name, $format] = [$this->storedName($part), $this->quantization?->format($part)];
        $blocks = $this->weights->blocks($name, $rows, $columns, $format);
        if ($blocks !== null) {
            return $blocks;
        }
        $floats = $isTransposed
            ? $this->floats($name, [$columns, $rows])->t()
            : $this->floats($name, [$rows, $columns]);
        try {
            return new WeightMatrix(
                $format === null ? $floats : Quantized::quantize($floats, $format),
                $format,
                $rows,
                $columns,
            );
        } catch (ShapeException $error) {
            throw new FileException(
                "the tensor '{$name}' cannot be quantised: {$error->getMessage()}",
                previous: $error,
            );
        }
    }

    /** @param list<int> $shape */
    private function floats(string $name, array $shape): Tensor
    {
        $tensor = $this->weights->floats($name, $shape);
        return $this->keepsHalf && count($shape) === 2 ? $tensor : $tensor->float();
    }

    /** The first of a part's names that has a tensor, or else the usual one. */
    private function storedName(string $part, string $kind = 'weight'): string
    {
        $join = static fn(string $name): string => $kind === '' ? $name : "{$name}.{$kind}";
        $names = array_map($join, $this->alternatives($this->weights->names ?? $this->names, $part));
        $found = array_filter($names, fn(string $name): bool => $this->weights->find($name) !== null);
        return [...$found, ...$names][0];
    }

    /**
     * @param array<string, string> $names
     * @return non-empty-list<string> the names that a part may have, the usual one first
     */
    private function alternatives(array $names, string $part): array
    {
        return explode('|', strtr($names[$this->scope . $part], $this->indices));
    }

    private function batchNorm(string $part, int $channels): BatchNorm2d
    {
        $take = fn(string $kind): Tensor => $this->tensor($part, [$channels], $kind);
        $tensors = array_map($take, ['weight', 'bias', 'running_mean', 'running_var']);
        $layer = new BatchNorm2d($channels);
        [$layer->weight, $layer->bias, $layer->runningMean, $layer->runningVar] = $tensors;
        // Nothing depends on it, but transformers warns about a file that lacks it.
        $this->loaded["{$this->name($part)}.num_batches_tracked"] = Tensor::zeros([], DType::Int64, 'cpu');
        return $layer;
    }
}
