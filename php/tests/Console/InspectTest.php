<?php

declare(strict_types=1);

namespace Talario\Tests\Console;

use Talario\Estimators\Ridge;
use Talario\ModelStore;
use Talario\NN\Linear;
use Talario\Pipeline;

final class InspectTest extends ConsoleCase
{
    public function testATableIsSummarisedByColumn(): void
    {
        $output = $this->succeed('inspect', $this->file('data.csv', "size,city\n1,Bonn\n2,Ulm\n9,Ulm\nNA,\n"));
        self::assertStringStartsWith("data.csv: 4 rows, 2 columns\n", $output);
        self::assertRow(['size', 'int', '1', '3', '1', '2', '4', '9'], $output);
        self::assertRow(['city', 'string', '1', '2', 'Ulm'], $output);
    }

    public function testEveryOptionForReadingReachesTheReader(): void
    {
        $file = $this->file('data.csv', "1,500\t03/04/2025\t\xb1\t12\n");
        $flags = ['--delimiter=tab', '--decimal=,', '--date-format=m/d/Y', '--encoding=iso-8859-2', '--no-header'];
        $output = $this->succeed('inspect', $file, '--type=3=string', ...$flags);
        self::assertRow(['0', 'float', '0', '1', '1.5', '1.5', '1.5', '1.5'], $output);
        self::assertRow(['1', 'date', '0', '1', '2025-03-04'], $output);
        self::assertRow(['2', 'string', '0', '1', 'ą'], $output);
        self::assertRow(['3', 'string', '0', '1', '12'], $output);
    }

    public function testAStrayWordIsReportedWithTheFlagsThatReadIt(): void
    {
        $file = $this->file('data.csv', "fee,k\n1,a\n2,a\n3,a\nnot yet,a\n");
        $this->assertFails("pass --type=fee=string, or --missing='not yet' if", ['inspect', $file]);
        self::assertRow(
            ['fee', 'int', '1', '3', '1', '2', '2', '3'],
            $this->succeed('inspect', $file, '--missing=not yet'),
        );
    }

    public function testAPipelineShowsItsStepsColumnsAndClasses(): void
    {
        $this->train(self::PENGUINS, 'species', '--estimator=linear');
        $output = $this->succeed('inspect', 'model');
        $size = array_sum(array_map(filesize(...), glob("{$this->dir}/model/*"))) / 1024;
        self::assertStringStartsWith(sprintf("model: Pipeline, %.4h KiB\n", $size), $output);
        self::assertRow(['OneHotEncoder', 'island, sex'], $output);
        self::assertRow(['LogisticRegression'], $output);
        self::assertRow(['bill_length_mm', 'float'], $output);
        self::assertStringEndsWith("Classes\n  Adelie\n  Chinstrap\n  Gentoo\n", $output);
    }

    public function testOtherModelsAreDescribedToo(): void
    {
        ModelStore::save(new Linear(3, 2), "{$this->dir}/layer");
        self::assertStringEndsWith("Parameters: 8\n", $this->succeed('inspect', 'layer'));
        (new Pipeline([], new Ridge()))->save("{$this->dir}/new");
        self::assertStringEndsWith("not trained\n\nSteps\n  Ridge\n", $this->succeed('inspect', 'new'));
        $this->assertFails('there is no file talario-model.json', ['inspect', '.']);
    }
}
