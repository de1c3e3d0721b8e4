<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Lora;

use Talario\Exception\FileException;
use Talario\Internal\Persistence\Export;
use Talario\Internal\Persistence\Folder;
use Talario\Internal\Persistence\Guard;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * Reads and writes an adapter in PEFT's format.
 *
 * @internal
 */
final class AdapterFolder
{
    private const WEIGHTS = 'adapter_model.safetensors';

    public static function load(string $repoOrFolder, BaseModel $base): Adapter
    {
        return Repository::load($repoOrFolder, null, static function (Repository $files) use ($base): Adapter {
            $config = new LoraConfig(
                $files->text(LoraConfig::FILE) ?? throw new FileException('it has no ' . LoraConfig::FILE),
            );
            [$tensors, $updates] = [$files->tensorsIn(self::WEIGHTS), []];
            foreach (array_filter($base->layers, $config->targets(...), ARRAY_FILTER_USE_KEY) as $name => $layer) {
                $a = self::take($tensors, self::key($name, 'A'), [$config->rank($name), $layer->inFeatures]);
                $b = self::take($tensors, self::key($name, 'B'), [$layer->outFeatures, $config->rank($name)]);
                $b = $base->reordered($name, $b, toFile: false);
                $updates[$name] = new LowRank($a, $b, $config->scale($name), $config->dropout);
            }
            if ($tensors !== [] || $updates === []) {
                $cause = $tensors === []
                    ? 'it adapts no'
                    : 'its tensor ' . Show::value(array_key_first($tensors)) . ' is for no targeted';
                throw new FileException("{$cause} linear layer of this model's blocks");
            }
            return (new Adapter($config, $updates))->eval();
        });
    }

    public static function save(string $dir, Adapter $adapter, BaseModel $base): void
    {
        $export = new Export($dir);
        Guard::run("cannot save an adapter in {$dir}", static function () use ($export): void {
            clearstatcache();
            if (($export->path(Export::CONFIG) ?? $export->path(Folder::METADATA)) !== null) {
                throw new FileException('it holds a model; give the adapter a folder of its own');
            }
        });
        $tensors = [];
        foreach ($adapter->updates as $name => $update) {
            $tensors[self::key($name, 'A')] = $update->a;
            $tensors[self::key($name, 'B')] = $base->reordered($name, $update->b, toFile: true);
        }
        $export->write(null, [LoraConfig::FILE => $adapter->config->json], $tensors, self::WEIGHTS);
    }

    private static function key(string $layer, string $matrix): string
    {
        return "base_model.model.{$layer}.lora_{$matrix}.weight";
    }

    /**
     * Removes a tensor from those that are left.
     *
     * @param array<string, Tensor> $tensors
     * @param list<int> $shape
     */
    private static function take(array &$tensors, string $key, array $shape): Tensor
    {
        $tensor = $tensors[$key] ?? throw new FileException("it has no tensor '{$key}'; is it for another model?");
        unset($tensors[$key]);
        if ($tensor->shape() !== $shape || !$tensor->isFloatingPoint()) {
            [$given, $wanted] = [Show::value($tensor->shape()), Show::value($shape)];
            throw new FileException(
                "the tensor '{$key}' is {$tensor->dtype()->value} of shape {$given}, and this model needs floats of shape {$wanted}",
            );
        }
        return $tensor->float();
    }
}
