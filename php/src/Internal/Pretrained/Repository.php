<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Closure;
use stdClass;
use Talario\Exception\FileException;
use Talario\Internal\Persistence\Export;
use Talario\Internal\Persistence\Folder;
use Talario\Internal\Persistence\Guard;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\ModelStore;
use Talario\Pretrained\Embedder;
use Talario\Tensor;

/**
 * A published model's files: on the hub, in a folder, in one GGUF file, or as `ModelStore` saved them.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each place that a model can come from is a branch.
 */
final class Repository
{
    /** The version of `toSaved()`'s layout. For version 1, see `UnversionedModel`. Only a quantised model needs 3. */
    private const VERSION = 3;

    /** @var ?Quantization What the model's matrices are quantised to as they are loaded. */
    public ?Quantization $quantization = null;

    /** @var array<string, Config> */
    private array $configs = [];

    /**
     * @param array<string, ?string> $texts each small file that was asked for, so that the model can be saved again
     * @param array<string, Tensor> $tensors
     */
    private function __construct(
        private readonly ?Location $location,
        private array $texts = [],
        private readonly array $tensors = [],
        public readonly ?GgufModel $gguf = null,
    ) {}

    /**
     * Opens a repository and builds a model from it. Whatever is wrong with its files becomes a `FileException`.
     *
     * @template T
     * @param string $repoOrFolder or the path of a GGUF file
     * @param Closure(self): T $build
     * @param ?string $file a GGUF file in it, to read in place of all its other files
     * @return T
     */
    public static function load(
        string $repoOrFolder,
        ?string $revision,
        Closure $build,
        ?string $file = null,
        ?Quantization $quantization = null,
    ): mixed {
        $from = static fn(self $repository): mixed => $repository->build($build, $quantization);
        $load = static function () use ($repoOrFolder, $revision, $file, $from): mixed {
            $isFile = $revision === null && $file === null && Location::isFile($repoOrFolder);
            [$root, $file] = $isFile ? [dirname($repoOrFolder), basename($repoOrFolder)] : [$repoOrFolder, $file];
            $isLocal = $isFile || $revision === null && Location::isFolder($root);
            if ($isLocal && $file === null) {
                return (new Export($root))->read(static fn(): mixed => $from(self::inFolder($root)));
            }
            // The hub's files are named by their content and never rewritten, so they are safe to map.
            $location = $isLocal
                ? new Location(static fn(string $name): string => "{$root}/{$name}", mapsWeights: false)
                : new Location((new Hub($root, $revision ?? 'main'))->file(...), mapsWeights: true);
            return $from($file === null ? new self($location) : new self(null, gguf: new GgufModel($location, $file)));
        };
        return Guard::run("cannot load {$repoOrFolder}", $load);
    }

    /** @param array<string, mixed> $saved */
    public static function fromSaved(array $saved): self
    {
        $example = ['files' => [], 'weights' => [], 'version' => 0, 'quantize' => ''];
        /** @var array{files: array<string, string>, weights: array<string, Tensor>, version: int, quantize: string} $saved */
        $saved = TypeCheck::like($saved + ['version' => 1, 'quantize' => ''], $example, 'a pretrained model');
        Check::between('a pretrained model', 1, self::VERSION, ['version' => $saved['version']]);
        $repository = new self(null, $saved['files'], $saved['weights']);
        $repository->quantization = Quantization::of($saved['version'] < 3 ? null : $saved['quantize']);
        return $saved['version'] === 1 ? UnversionedModel::upgrade($repository) : $repository;
    }

    /**
     * @param array<string, Tensor> $weights
     * @return array<string, mixed>
     */
    public function toSaved(array $weights): array
    {
        return [
            'files' => array_filter($this->texts, is_string(...)),
            'weights' => array_map(static fn(Tensor $tensor): Tensor => $tensor->detach(), $weights),
            ...(
                $this->quantization === null
                    ? ['version' => 2]
                    : ['version' => 3, 'quantize' => $this->quantization->value]
            ),
        ];
    }

    /** @return array<string, ?string> the files that were asked for so far, with null for those that are absent */
    public function texts(): array
    {
        return $this->texts;
    }

    public function text(string $file): ?string
    {
        if (!array_key_exists($file, $this->texts)) {
            $this->texts[$file] = ($this->gguf ?? $this->location)?->text($file);
        }
        return $this->texts[$file];
    }

    /** A JSON file. An optional one that is absent is empty. */
    public function config(string $file = 'config.json', bool $isRequired = true): Config
    {
        $advice = $file === Export::CONFIG ? ". For a generator's GGUF files, name one with file:" : '';
        $json = $this->text($file) ?? ($isRequired ? throw new FileException("it has no {$file}{$advice}") : '{}');
        return $this->configs[$file] ??= Config::parse($json, $file);
    }

    /** @param array<string, mixed> $changes to the keys of a JSON file. Null removes a key. */
    public function edit(string $file, array $changes): void
    {
        // Decoded as objects, so that an empty object is not written back as a list.
        $values = get_object_vars(TypeCheck::like(json_decode($this->text($file) ?? '{}'), new stdClass(), $file));
        $values = array_diff_key(array_replace($values, $changes), array_filter($changes, is_null(...)));
        $flags = JSON_THROW_ON_ERROR | JSON_PRETTY_PRINT | JSON_UNESCAPED_SLASHES | JSON_PRESERVE_ZERO_FRACTION;
        $this->texts[$file] = json_encode((object) $values, $flags) . "\n";
        unset($this->configs[$file]);
    }

    /**
     * @param ?string $folder a subfolder with weights of its own. Their names then start with it and a slash.
     * @param array<string, string> $formats what a matrix that is read from a file becomes, by the ending of its name
     * @return array<string, Tensor> on the default device
     */
    public function tensors(?string $folder = null, array $formats = []): array
    {
        return $this->location?->tensors($folder === null ? '' : "{$folder}/", $formats) ?? $this->tensors;
    }

    /**
     * @template T
     * @param Closure(self): T $build
     * @return T
     */
    private function build(Closure $build, ?Quantization $quantization): mixed
    {
        if ($this->gguf !== null && $quantization !== null) {
            throw new FileException('quantize is for safetensors; choose a GGUF file of the type that you want');
        }
        $this->quantization ??= $quantization;
        $model = $build($this);
        $this->gguf?->refuseOtherTensors();
        return $model;
    }

    /** @return array<string, Tensor> those of a safetensors file that is not the model's own */
    public function tensorsIn(string $file): array
    {
        return $this->location?->tensorsIn($file) ?? [];
    }

    /** The model that was saved in a folder last, in the hub's layout or by `ModelStore`. */
    private static function inFolder(string $dir): self
    {
        $export = new Export($dir);
        if ($export->path(Export::CONFIG) === null && $export->path(Folder::METADATA) !== null) {
            $model = ModelStore::load($dir);
            /** @var ?array<string, mixed> $saved */
            $saved = match (true) {
                $model instanceof PublishedModel => $model->toSaved(),
                $model instanceof Embedder => $model->toSaved()['model'],
                default => null,
            };
            if ($saved !== null) {
                return self::fromSaved($saved);
            }
            // A tokenizer may lie beside a stored model of any class.
            if ($export->path('tokenizer.json') === null && $export->path('vocab.txt') === null) {
                throw new FileException('it holds a ' . $model::class . ', which ModelStore::load() opens');
            }
        }
        return new self(new Location($export->path(...), mapsWeights: false));
    }
}
