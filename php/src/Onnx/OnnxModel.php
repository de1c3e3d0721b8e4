<?php

declare(strict_types=1);

namespace Talario\Onnx;

use Override;
use SplFileInfo;
use Talario\Exception\ArgumentException;
use Talario\Internal\Handle;
use Talario\Internal\Modules\AllocationBudget;
use Talario\Internal\Modules\Key;
use Talario\Internal\Onnx;
use Talario\Internal\Pretrained\OnnxFile;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\NN\Buffer;
use Talario\NN\Module;
use Talario\Persistable;
use Talario\Tensor;

/** A model in the ONNX format, as a module. Its weights have the names of the file's initializers. */
final class OnnxModel extends Module implements Persistable
{
    /** The version of `toSaved()`'s layout. */
    private const VERSION = 1;

    /** @var array<string, Tensor> */
    #[Key('')]
    private array $parameters = [];

    /** @var array<string, Tensor> */
    #[Buffer, Key('')]
    private array $buffers = [];

    /** @var list<string> */
    private readonly array $inputNames;

    /** @var list<string> */
    private readonly array $outputNames;

    /** @param list<Tensor> $weights in the graph's order, or none for blank ones */
    private function __construct(
        private readonly Handle $graph,
        array $weights,
    ) {
        foreach (Onnx::weights($graph) as $at => [$name, $shape, $dtype, $isParameter]) {
            AllocationBudget::spend(array_product($shape));
            $weight = $weights[$at] ?? Tensor::empty($shape, $dtype);
            if ($isParameter) {
                $this->parameters[$name] = $weight->requiresGrad_();
            } else {
                $this->buffers[$name] = $weight;
            }
        }
        $this->inputNames = array_column($this->inputs(), 'name');
        $this->outputNames = array_column($this->outputs(), 'name');
    }

    /**
     * Loads a model onto the default device. If it has anything that is not supported, one exception lists all of that.
     *
     * @param string|SplFileInfo $repoOrPath an ONNX file, a folder, or a repository on the Hugging Face hub
     * @param ?string $file the model in that folder or repository, if it is not `model.onnx` or `onnx/model.onnx`
     * @param bool $mmap whether to map external data, which must then not be rewritten in place while it is in use
     */
    public static function load(
        string|SplFileInfo $repoOrPath,
        ?string $revision = null,
        ?string $file = null,
        bool $mmap = true,
    ): self {
        return (new self(...OnnxFile::load((string) $repoOrPath, $revision, $file, $mmap)))->eval();
    }

    /**
     * Computes every output.
     *
     * @param iterable<array-key, mixed> $inputs by name: tensors, or numbers, strings and nested lists of those
     * @return array<array-key, mixed> by name: tensors, or lists for strings, sequences and maps
     */
    public function run(iterable $inputs): array
    {
        $inputs = is_array($inputs) ? $inputs : iterator_to_array($inputs);
        $outputs = Onnx::run($this->graph, $inputs, array_values($this->parameters), array_values($this->buffers));
        return array_combine($this->outputNames, $outputs);
    }

    /** Like `run()`, with the inputs in order or as named arguments. A model with one output gives it alone. */
    public function forward(mixed ...$inputs): mixed
    {
        $positional = array_filter($inputs, is_int(...), ARRAY_FILTER_USE_KEY);
        $names = array_slice($this->inputNames, 0, count($positional));
        $named = array_diff_key($inputs, $positional);
        if (count($names) < count($positional) || array_intersect($names, array_keys($named)) !== []) {
            $expected = implode(', ', $this->inputNames);
            throw new ArgumentException("forward: the model takes each of these inputs once: {$expected}");
        }
        $outputs = $this->run(array_combine($names, $positional) + $named);
        return count($outputs) === 1 ? reset($outputs) : $outputs;
    }

    /** @return list<array{name: string, type: string, shape: ?list<int|string|null>}> A size that varies is a name or null. */
    public function inputs(): array
    {
        return Onnx::inputs($this->graph);
    }

    /** @return list<array{name: string, type: string, shape: ?list<int|string|null>}> */
    public function outputs(): array
    {
        return Onnx::outputs($this->graph);
    }

    /** @return array<array-key, string> The file's own notes, such as the names of its classes. */
    public function metadata(): array
    {
        return Onnx::describe($this->graph)['metadata'];
    }

    /** @return array<string, mixed> */
    #[Override]
    public function toSaved(): array
    {
        return ['version' => self::VERSION, 'graph' => Onnx::graph($this->graph)];
    }

    /** @param array<string, mixed> $saved */
    #[Override]
    public static function fromSaved(array $saved): static
    {
        /** @var array{version: int, graph: string} $saved */
        $saved = TypeCheck::like($saved, ['version' => 0, 'graph' => ''], 'an ONNX model');
        Check::between('an ONNX model', 1, self::VERSION, ['version' => $saved['version']]);
        return new self(Onnx::restore($saved['graph']), []);
    }
}
